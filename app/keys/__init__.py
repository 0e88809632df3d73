"""Answer keys: the right verdicts on some answers, against which reviewers are measured."""
