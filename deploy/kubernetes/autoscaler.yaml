apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: trusted-context
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: trusted-context
  minReplicas: 2
  maxReplicas: 10
  metrics:
    # Of this container alone, so that the sidecar does not blur it.
    - type: ContainerResource
      containerResource:
        container: compiler
        name: cpu
        target:
          type: Utilization
          averageUtilization: 60
