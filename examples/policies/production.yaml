# Drops what means nothing, holds times and ids that loop in a status, and only warns of flips.
# It never answers 200 to a change of meaning that it did not store.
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
  churn:
    action: Hold
