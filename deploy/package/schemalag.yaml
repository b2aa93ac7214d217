# Settings for schemalag.service. Paths are relative to this file.
# The reference is /usr/share/doc/schemalag/docs/configuration.md.
#
# Name a link, try it, and start the service:
#   sudo -u schemalag schemalag doctor --config /etc/schemalag/schemalag.yaml
#   sudo systemctl enable --now schemalag
#
# Make each file that holds a secret like this, and then edit it:
#   sudo install -m 0640 -g schemalag /dev/null /etc/schemalag/slack-webhook
version: 1

state_dir: /var/lib/schemalag

#links:
#  - name: shop
#    publisher: host=db1 dbname=shop user=schemalag passfile=/etc/schemalag/pgpass
#    subscriber: host=db2 dbname=shop user=schemalag passfile=/etc/schemalag/pgpass

#notify:
#  slack:
#    webhook_file: slack-webhook

# The status page and /metrics:
#web:
#  listen: 127.0.0.1:9468
