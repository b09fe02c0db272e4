apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: trusted-context
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: trusted-context
