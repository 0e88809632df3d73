dataset: cases.jsonl

system:
  callable: system:answer
  # Or a service:
  # http:
  #   url: http://127.0.0.1:9000/answer
  #   headers: {Authorization: "Bearer ${SERVICE_TOKEN}"}
  #   output_path: answer

evaluators:
  - type: exact_match
    criterion: routed
  # A function of your own counts as a judge, which people have to check, unless you declare it:
  # - type: callable
  #   callable: checks:is_a_team
  #   deterministic: true
  # - type: rubric_judge
  #   criterion: sensible
  #   provider: openai_compatible
  #   base_url: http://127.0.0.1:8080/v1
  #   api_key: ${JUDGE_API_KEY}
  #   model: your-model
  #   parameters: {temperature: 0}
  #   rubric: Pass if the named team is the one that can solve the customer's problem.

concurrency: {system: 8, judge: 4}
