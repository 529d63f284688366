apiVersion: 1
providers:
  - name: sre
    type: file
    options:
      path: /etc/dashboards
