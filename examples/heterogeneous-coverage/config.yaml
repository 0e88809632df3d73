# In Potato's format: `secondread potato config.yaml --as lead` brings it in.
annotation_task_name: Short reviews
annotation_instructions: |
  Say how the writer feels about the place or the product **as a whole**.
  Choose *mixed* when praise and blame both matter, and *neutral* when there is neither.

  Then mark the fewest words that show it. A neutral review has nothing to mark.

data_files: [items.jsonl]
item_properties: {id_key: id, text_key: text}

annotation_schemes:
  - annotation_type: span
    name: evidence
    description: Which words praise, and which blame?
    labels: [praise, blame]
  - annotation_type: radio
    name: sentiment
    description: How does the writer feel?
    labels: [positive, negative, mixed, neutral]

num_annotators_per_item:
  default: 1
  # Two cases from each domain get three labels.
  overlap_sample: {fraction: 0.2, count: 3, stratify_by: domain, seed: 42}
  # One of those gets a fourth if its labels disagree by more than half.
  adaptive: {enabled: true, disagreement_threshold: 0.5, boost_to: 4}

per_annotator_quota:
  by_user_role: {expert: 6, novice: 12}
user_roles:
  expert1: expert
  expert2: expert
  novice1: novice
  novice2: novice
  novice3: novice

adjudication:
  enabled: true
  adjudicator_users: [lead]
  min_annotations: 2
  agreement_threshold: 0.75
