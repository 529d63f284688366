global:
  scrape_interval: 5s
  evaluation_interval: 30s
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: sre
    # By DNS, so that each copy of the worker is scraped.
    dns_sd_configs:
      - { names: [worker], type: A, port: 9464, refresh_interval: 5s }
