metrics:
  - {id: people_pass, type: human_rate, criterion: correct}
rules:
  - {id: mostly_correct, metric: people_pass, min: 0.8}
