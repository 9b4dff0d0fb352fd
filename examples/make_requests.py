"""Prints requests.csv, a synthetic table: no model was run, and the qualities and prices are made up."""

import numpy as np

ROWS = 3000
TOPICS = {"chat": -2.5, "summary": -1.0, "code": 1.0, "maths": 2.0}  # how hard each is
MODELS = {"small": (0.0, 0.2), "medium": (1.3, 1.0), "large": (3.2, 5.0)}  # skill, and cents for 1,000 tokens

random = np.random.default_rng(0)
print("topic,tokens,turns", *(f"{column}_{model}" for column in ("reward", "cost") for model in MODELS), sep=",")
for _ in range(ROWS):
    topic = random.choice(list(TOPICS), p=[0.4, 0.25, 0.2, 0.15])
    tokens, turns = min(round(random.lognormal(6, 0.6)), 2000), random.integers(1, 9)  # the turns tell nothing
    difficulty = TOPICS[topic] + 0.8 * np.log(tokens / 400) + random.logistic()
    billed = tokens + random.integers(50, 400)  # with the answer
    rewards = [int(skill > difficulty) for skill, _ in MODELS.values()]
    print(topic, tokens, turns, *rewards, *(round(price * billed / 1000, 3) for _, price in MODELS.values()), sep=",")
