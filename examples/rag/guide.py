"""A visitors' guide to a made-up island: BM25 retrieval, and answers quoted from the context."""

import itertools
import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

LINES = Path(__file__).with_name("corpus.jsonl").read_text(encoding="utf-8").splitlines()
PASSAGES = [json.loads(line) for line in LINES]
COMMON = "a an are at by can do does for from have how i is of on the to what when where which"
ANSWERS_BEFORE_BUSY = 26
answers_given = itertools.count()


def keywords(text):
    return [word for word in re.findall(r"\w+", text.lower()) if word not in COMMON.split()]


def retrieve(question, depth):
    """SQLite's full-text search, ranked by BM25. The corpus is small enough to index each time."""
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE VIRTUAL TABLE guide USING fts5(id UNINDEXED, text, tokenize=porter)")
        index.executemany("INSERT INTO guide VALUES (:id, :text)", PASSAGES)
        query = " OR ".join(f'"{word}"' for word in keywords(question))
        search = "SELECT id, text FROM guide WHERE guide MATCH ? ORDER BY rank, id LIMIT ?"
        return [{"id": id, "text": text} for id, text in index.execute(search, (query, depth))]


def generate(question, context):
    """Stands in for a model, with two faults.

    It reads only each passage's first sentence, and under load it apologises instead of raising
    TransientError, so that a passing fault is scored as a wrong answer.
    """
    if next(answers_given) >= ANSWERS_BEFORE_BUSY:
        return "Sorry, the guide is busy."
    sentences = [re.split(r"(?<=\.) ", passage["text"])[0] for passage in context]
    return " ".join(sentences) or "The guide does not say."


def figures_first(question, passages):
    """A reranker: visitors mostly ask for a time or a price, so passages with digits go first."""
    return sorted(passages, key=lambda passage: not re.search(r"\d", passage["text"]))
