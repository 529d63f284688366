apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [worker.yaml]
images:
  - name: sre-stream
    newName: registry.example.com/sre-stream
    newTag: 0.1.0
# Any option, as SRE_*. Credentials go in the Secret `sre-credentials`, which is not kept here.
configMapGenerator:
  - name: sre-options
    literals:
      - SRE_BOOTSTRAP_SERVERS=kafka:9093
      - SRE_TOPIC=events
      - SRE_KAFKA_SASL_MECHANISM=SCRAM-SHA-512
