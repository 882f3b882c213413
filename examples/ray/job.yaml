# Runs driver.py on a Ray cluster of two nodes. From this folder, with Ray on your PATH:
#
#   RAY_AUTH_TOKEN=$(openssl rand -hex 32) muster run job.yaml
command: [bash, with-ray.sh, python, driver.py]
name: ray-example
nodes: 2
gpus: 2
ports: 4
secret: [RAY_AUTH_TOKEN]
