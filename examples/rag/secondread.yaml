dataset: cases.jsonl
system:
  rag:
    retrieve: guide:retrieve
    generate: guide:generate
    depth: 10
    top_k: 2
    max_context_chars: 250
    corpus: corpus.jsonl
evaluators:
  - {type: contains, criterion: correct}
# One call at a time, so that the same case finds the guide busy in every run.
concurrency: {system: 1}
