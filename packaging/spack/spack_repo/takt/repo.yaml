repo:
  namespace: takt
  api: v2.0
