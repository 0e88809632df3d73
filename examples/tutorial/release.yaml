metrics:
  - {id: people, type: human_rate, criterion: correct}
rules:
  - {id: good-enough, metric: people, min: 0.75}
