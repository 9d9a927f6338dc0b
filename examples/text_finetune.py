"""Teaches a small language model to explore, on the CPU: by imitation, and then by GRPO.

It needs `pip install trl`. Training sees only the split `train`, and scores are on `eval`.
"""

import argparse
import copy
import json
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from torch.nn.functional import cross_entropy
from torch.utils.data import DataLoader
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    get_linear_schedule_with_warmup,
    set_seed,
)
from trl import GRPOConfig, GRPOTrainer
from trl.trainer.utils import disable_dropout_in_model

import pullarm
from pullarm.text import TextBandit

Messages = list[dict[str, Any]]

COLOURS = ["blue", "green", "red"]
TURNS, REPLY_TOKENS, GROUP = 10, 4, 4
GAME: dict[str, Any] = {
    "distribution": "bernoulli",
    "framing": "buttons",
    "num_arms": len(COLOURS),
    "max_turns": TURNS,
    "seed": 0,
    # A CPU pays for every token, so the history is a summary and the rules are brief.
    "history": "summary",
    "prompt": "Buttons: {arm_names}. Reply `press COLOUR`.",
}
# For a model that was not made for chat.
TEMPLATE = (
    "{% for message in messages %}{% if message.role == 'assistant' %}"
    "{{ message.content + eos_token }}{% else %}{{ message.content + '\\n' }}"
    "{% endif %}{% endfor %}"
)
BF16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))  # then three times as fast


def as_player(model: Any, tokenizer: Any) -> Callable[[list[Messages]], list[str]]:
    """The model as it is now, giving its likeliest reply to each conversation."""
    frozen = copy.deepcopy(model).eval()

    def reply(conversations: list[Messages]) -> list[str]:
        prompts = tokenizer.apply_chat_template(
            conversations, add_generation_prompt=True, tokenize=False
        )
        distinct = list(dict.fromkeys(prompts))
        inputs = tokenizer(distinct, padding=True, return_tensors="pt")
        with torch.inference_mode(), torch.autocast("cpu", enabled=BF16):
            tokens = frozen.generate(**inputs, max_new_tokens=REPLY_TOKENS, do_sample=False)
        texts = tokenizer.batch_decode(tokens[:, inputs.input_ids.shape[1] :], True)
        return [texts[distinct.index(prompt)] for prompt in prompts]

    return reply


def imitate(model: Any, tokenizer: Any, folder: str, games: int) -> None:
    """Each conversation ends with a move. TRL's SFTTrainer takes the same file, but on a CPU it
    spends most of its time on the logits of the prompt."""
    path = Path(folder) / "games.jsonl"
    pullarm.llm(policies="gittins", env_args=GAME, num_examples=games, export=path)
    turns = [json.loads(line)["messages"] for line in path.read_text("utf-8").splitlines()]
    texts = tokenizer.apply_chat_template(turns, tokenize=False)
    batches = DataLoader(texts, batch_size=8, shuffle=True)
    optimizer = torch.optim.AdamW(model.parameters(), lr=2e-4, fused=True)
    schedule = get_linear_schedule_with_warmup(optimizer, len(batches) // 20, len(batches))
    for batch in batches:
        inputs = tokenizer(batch, padding=True, return_tensors="pt")
        positions = (inputs.attention_mask.cumsum(1) - 1).clamp(min=0)
        with torch.autocast("cpu", enabled=BF16):
            logits = model(**inputs, position_ids=positions, logits_to_keep=REPLY_TOKENS + 1).logits
        cross_entropy(logits[:, :-1].float().mT, inputs.input_ids[:, -REPLY_TOKENS:]).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()


def play_on(game: TextBandit, turns: int) -> TextBandit:
    """Lets `horizon_bonus` take over a game for some turns."""
    left = TURNS - game.state["turns"]
    policy = pullarm.Policy(
        "horizon_bonus", n_arms=len(COLOURS), horizon=max(left, 1), noise_std=0.5, seed=0
    )
    for arm, (count, total) in enumerate(zip(game.arm_counts, game.arm_rewards, strict=True)):
        if count:
            policy.learn(None, arm, total / count, weight=count)
    for _ in range(min(turns, left)):
        arm = policy.choose(None)
        policy.learn(None, arm, game.step(f"press {COLOURS[arm]}").reward)
    return game


def reinforce(model: Any, tokenizer: Any, folder: str, steps: int, first: int) -> None:
    """Each prompt is a game in progress. A move is worth what the game comes to if a good policy
    plays the rest, so a move that explores is credited with what it finds."""
    games = []
    for index in range(first, first + 4 * steps):
        game = TextBandit(**GAME)
        game.reset(index, "train")
        for _ in range(random.randrange(3)):  # also positions that a good player never meets
            game.step(f"press {random.choice(COLOURS)}")
        games.append(play_on(game, random.randrange(TURNS - 2)))

    def worth(completions: list[Messages], game: list[int], **_: Any) -> list[float]:
        branches = [copy.copy(games[number]) for number in game]
        for branch, (reply,) in zip(branches, completions, strict=True):
            branch.step(reply)
        return [-play_on(branch, TURNS).regret for branch in branches]

    rows = [{"prompt": game.messages, "game": number} for number, game in enumerate(games)]
    config = GRPOConfig(
        folder,
        max_steps=steps,
        learning_rate=1e-5,
        num_generations=GROUP,
        per_device_train_batch_size=4 * GROUP,
        max_completion_length=REPLY_TOKENS,
        scale_rewards="none",
        use_cpu=True,
        bf16=BF16,
        activation_checkpointing=False,
        save_strategy="no",
    )
    GRPOTrainer(model, worth, config, Dataset.from_list(rows), processing_class=tokenizer).train()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="distilbert/distilgpt2")
    parser.add_argument("--games", type=int, default=200, help="to imitate")
    parser.add_argument("--steps", type=int, default=40, help="of GRPO")
    parser.add_argument("--examples", type=int, default=200, help="to score each model on")
    parser.add_argument("--out", help="a folder for the transcripts and the report")
    arguments = parser.parse_args()

    start = time.monotonic()
    set_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(arguments.model, padding_side="left")
    tokenizer.chat_template = tokenizer.chat_template or TEMPLATE
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    model = AutoModelForCausalLM.from_pretrained(arguments.model, dtype=torch.float32)
    model.generation_config.pad_token_id = tokenizer.pad_token_id
    model.get_input_embeddings().requires_grad_(False)
    disable_dropout_in_model(model)
    players = {"pretrained": as_player(model, tokenizer)}
    with tempfile.TemporaryDirectory() as folder:
        imitate(model, tokenizer, folder, arguments.games)
        players["imitation"] = as_player(model, tokenizer)
        reinforce(model, tokenizer, folder, arguments.steps, first=arguments.games)
        players["grpo"] = as_player(model, tokenizer)
    results = pullarm.llm(
        models=players,
        policies="gittins, greedy, random",
        reference="random",
        env_args=GAME,
        num_examples=arguments.examples,
        rollouts_per_example=1,
        batch_size=200,
        out=arguments.out,
    )
    print(results, f"That took {(time.monotonic() - start) / 60:.0f} minutes.", sep="\n\n")


if __name__ == "__main__":
    main()
