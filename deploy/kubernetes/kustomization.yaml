apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

labels:
  - pairs:
      app.kubernetes.io/name: trusted-context
    includeSelectors: true

resources:
  - service-account.yaml
  - deployment.yaml
  - service.yaml
  - autoscaler.yaml
  - disruption-budget.yaml

# No image is published. Build the Dockerfile, push it, and name it here.
images:
  - name: trusted-context
    newName: registry.example.com/trusted-context
    newTag: replace-me

configMapGenerator:
  - name: trusted-context-policy
    files:
      - policy.toml
    options:
      # With a fixed name the running pods see the new file and reload it. A hashed name would replace them.
      disableNameSuffixHash: true
