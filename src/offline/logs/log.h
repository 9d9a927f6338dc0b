/* A log of decisions, read one at a time. Each format is a file that ends in a pa_log_type. */
#ifndef PA_OFFLINE_LOGS_LOG_H
#define PA_OFFLINE_LOGS_LOG_H

#include "base/file.h"
#include "formats/open.h"
#include "formats/paths.h"
#include "offline/decision.h"
#include "offline/request.h"
#include "table/vocabulary.h"

typedef struct pa_log pa_log;

typedef struct pa_log_type {
    size_t state_size;
    /* Sets what the log says of itself, and refuses the targets that it cannot serve. It is called
     * again after `outgrown`. `release` also meets a state whose `open` failed. */
    pullarm_status (*open)(pa_log *log);
    void (*release)(void *state);
    /* Goes back to the first decision. */
    pullarm_status (*rewind)(pa_log *log);
    /* Reads the next slot that has a reward, or sets `ended`. The decision comes zeroed, but for a
     * weight of 1. */
    pullarm_status (*next)(pa_log *log, pa_decision *decision);

    /* These two are about the decision last read. For a target whose probabilities are in the log:
     * those of the log's arms. For a saved one: the features in the form that it was made for.
     */
    pullarm_status (*chances)(pa_log *log, size_t target, size_t action, double *chances);
    pullarm_status (*view)(pa_log *log, size_t target, pa_context *context);

    /* Optional: gives a policy that learned from the log the names of its features and arms. */
    pullarm_status (*name_features)(const pa_log *log, pullarm_policy *policy);
    /* Optional: tells the observer what has come out by the end. */
    void (*conclude)(const pa_log *log);
} pa_log_type;

struct pa_log {
    const pa_log_type *type;
    void *state;
    const pa_request *request;
    char name[PA_PATH_SIZE]; /* for messages */
    pa_paths paths;          /* each may be opened more than once; none for a log in memory */
    bool spooled;            /* the one path is our copy of a pipe */

    /* Set by `open`. */
    const char *format;
    pa_shape shape;     /* with per-arm rows, `arms` is the most on offer */
    pa_vocabulary arms; /* empty if they go by position */
    bool declared;      /* the user said which arms there are */
    bool has_propensities, masked, costs;
    bool learning; /* the rows so far come from several versions of the logger */
    size_t slots;  /* the most that a decision has; 1 unless it is set */
    pa_paging paging;
    const pa_encoding *encoding;   /* what its shared features are, or NULL */
    const pa_catalogue *catalogue; /* its arms' rows, if all decisions have the same */
    bool *logged_only;             /* [targets]: only the logged action's probability is known */

    /* Kept by `next`. */
    bool ended;
    bool outgrown; /* an action or a column turned up that `open` had not met, so all must begin
                      again */
    bool copied;   /* or else copies of its first rows did */
    bool thorough; /* this is that second reading */
    const char *source; /* its name, or that of the file being read */
    size_t line;        /* in that, */
    bool in_rows;       /* or else the row, from 0 */
    size_t without_reward;

    /* Kept by pa_log_next: the page at hand. */
    pa_decision blank;
    pa_slot page[PA_MAX_SLOTS];
    size_t filled;
    uint64_t pages, id;
    uint8_t *remaining; /* its eligible arms, less those that fill its slots */
};

extern const pa_log_type pa_array_log, pa_table_log, pa_vw_log;

/* Tells the format from the contents. pa_log_close must follow, whatever the status. */
pullarm_status pa_log_open(const pa_request *request, pa_log *log);
/* Starts again from the top, after `outgrown`. */
pullarm_status pa_log_reopen(pa_log *log);
void pa_log_close(pa_log *log);

/* Reads the next slot, and refuses one that cannot be on its page. */
pullarm_status pa_log_next(pa_log *log, pa_decision *decision);
pullarm_status pa_log_rewind(pa_log *log);
/* Fails, saying that a page has two arms in one slot, or else this arm in two. */
pullarm_status pa_log_refuse_page(const pa_log *log, bool one_slot, size_t action);

/* Has the log take the arms and items of the policy that goes on learning, which first gains any
 * that it lacks. */
pullarm_status pa_log_adopt_arms(pa_log *log, pullarm_policy *start);

/* Its files, and how to read them. */
pa_table_request pa_log_files(const pa_log *log);
/* Puts the file and line before a failure's message. */
static inline pullarm_status pa_log_blame(const pa_log *log, pullarm_status status) {
    return PA_WITHIN(status, "%s, %s %zu", log->source, log->in_rows ? "row" : "line", log->line);
}

/* Their names, for a message. */
pa_listing pa_log_arms(const pa_log *log);
/* Replaces the arms by `count` that are named by the numbers from `first`. */
pullarm_status pa_log_number_arms(pa_log *log, size_t first, size_t count);

/* Refuses any of these settings, listed up to a NULL, that was given. `why` follows its name. */
pullarm_status pa_log_refuse(const pa_log *log, const char *const *settings, const char *why);

static inline pullarm_status pa_log_refuse_empty(const pa_log *log, size_t without_reward) {
    return PA_INVALID("%s has no decision with a reward; %zu have none", log->name, without_reward);
}

static inline pullarm_status pa_log_refuse_change(const pa_log *log) {
    return PA_INVALID("%s has changed while it was being read", log->name);
}

/* Checks shared by the formats. */
static inline pullarm_status pa_check_propensity(double propensity) {
    if (propensity >= 1e-30 && propensity <= 1)
        return PULLARM_OK;
    return PA_INVALID("the propensity is %.15g; it must be %s and at most 1", propensity,
                      propensity > 0 && propensity < 1 ? "at least 1e-30" : "above 0");
}

/* What an empty reward stands for, or NaN. */
double pa_default_reward(const pullarm_value *settings);

static inline pullarm_status pa_check_reward(double reward) {
    if (reward >= -1e30 && reward <= 1e30)
        return PULLARM_OK;
    return PA_INVALID("the reward is %g; it must be finite, and at most 1e30 in size", reward);
}

static inline pullarm_status pa_check_weight(double weight) {
    if (weight >= 1e-15 && weight <= 1e15)
        return PULLARM_OK;
    return PA_INVALID("the weight is %g; it must be from 1e-15 to 1e15", weight);
}

/* Fails, saying what it takes to do without propensities. `hint` starts that, and may be empty. */
pullarm_status pa_refuse_guessing(const char *name, const char *hint);

pullarm_status pa_check_chances(const double *chances, size_t count, bool complete,
                                const char *label);

#endif
