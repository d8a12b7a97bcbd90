replicas: 0
host: hook.test
password: ""
user: ann
level: info
timeout: 5
