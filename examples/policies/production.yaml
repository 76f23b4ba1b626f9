# Drops writes that mean nothing, such as 1024Mi for 1Gi. It holds nothing: every other loop gets a warning and a report.
# docs/limits.md lists all that it can discard.
apiVersion: deadband.dev/v1alpha1
kind: ClusterLoopPolicy
metadata:
  name: production
spec:
  redundant:
    action: Drop
  # Which side wins a fight is for a person to say: the winner may be an old operator that is about to be removed.
  oscillation:
    action: Warn
  # A controller may read a time back, and act on its age.
  churn:
    action: Warn
