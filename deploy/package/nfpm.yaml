# The .deb and the .rpm. scripts/dist.sh runs nfpm in the folder where it has laid the files out.
name: schemalag
version: ${VERSION}
arch: ${ARCH}
section: database
priority: optional
maintainer: The schemalag maintainers
license: Apache-2.0
description: |
  Finds schema drift in PostgreSQL logical replication
  It compares publisher and subscriber, says what PostgreSQL will do about each
  difference and in which order to repair it, and alerts as a daemon.
  The commands demo and preflight need PostgreSQL's server binaries.

recommends: [ca-certificates]

contents:
  - { src: tree/bin/schemalag, dst: /usr/bin/schemalag }
  - { src: package/schemalag.service, dst: /usr/lib/systemd/system/schemalag.service }
  - { src: tree/share/man/man1/schemalag.1.gz, dst: /usr/share/man/man1/schemalag.1.gz }
  - { src: tree/share/bash-completion/completions/schemalag, dst: /usr/share/bash-completion/completions/schemalag }
  - { src: tree/share/fish/vendor_completions.d/schemalag.fish, dst: /usr/share/fish/vendor_completions.d/schemalag.fish }
  - { src: tree/share/zsh/site-functions/_schemalag, dst: /usr/share/zsh/vendor-completions/_schemalag, packager: deb }
  - { src: tree/share/zsh/site-functions/_schemalag, dst: /usr/share/zsh/site-functions/_schemalag, packager: rpm }
  - { src: tree/share/doc/schemalag, dst: /usr/share/doc/schemalag, type: tree }
  - { src: tree/share/doc/schemalag/LICENSE, dst: /usr/share/doc/schemalag/copyright, packager: deb }
  - dst: /etc/schemalag
    type: dir
    file_info: { mode: 0750, owner: root, group: schemalag }
  - src: package/schemalag.yaml
    dst: /etc/schemalag/schemalag.yaml
    type: config|noreplace
    file_info: { mode: 0640, owner: root, group: schemalag }

scripts:
  preinstall: package/preinstall.sh
  postinstall: package/postinstall.sh
  preremove: package/preremove.sh
  postremove: package/postremove.sh

deb:
  predepends: [passwd]

rpm:
  buildhost: localhost

# The server is only suggested: what is recommended gets installed, and Debian's would start a cluster.
overrides:
  deb:
    suggests: [postgresql]
  rpm:
    depends: [/usr/sbin/useradd]
    suggests: [postgresql-server, postgresql-contrib]
