package config

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/schemalag/schemalag/internal/textfile"
	"github.com/schemalag/schemalag/internal/yamlfile"
)

const (
	fileVersion = "1"
	maxFileSize = 1 << 20
	maxLinks    = 1000
)

// readFile holds the one list of the file's keys.
func (l *loader) readFile(path string) layer {
	var f layer
	if l.public(setting{text: path, origin: "--config"}) == "" {
		return f
	}
	text, err := textfile.Read(path, maxFileSize)
	if err == nil && strings.TrimSpace(text) == "" {
		// Taking a failed write for a config would stop all watching on a reload.
		err = fmt.Errorf("%s is empty", path)
	}
	if err != nil {
		l.fail("config file", err)
		return f
	}
	d := document{l, path}
	root := d.parse(text)
	if root == nil {
		return f
	}
	d.checkVersion(root)
	d.mapping(keys{
		"version":        d.scalar(new(setting)),
		"links":          d.links(&f.links),
		"include":        d.list(&f.include),
		"exclude":        d.list(&f.exclude),
		"schedule":       d.scalar(&f.schedule),
		"probe_interval": d.scalar(&f.probeInterval),
		"stream":         d.scalar(&f.stream),
		"grace":          d.scalar(&f.grace),
		"remind":         d.scalar(&f.remind),
		"registry":       d.scalar(&f.registry),
		"state_dir":      d.scalar(&f.stateDir),
		"state_dsn":      d.scalar(&f.stateDSN.value),
		"state_dsn_file": d.scalar(&f.stateDSN.file),
		"retention":      d.scalar(&f.retention),
		"web": d.mapping(keys{
			"listen":       d.scalar(&f.web.listen),
			"config":       d.scalar(&f.web.config),
			"insecure":     d.scalar(&f.web.insecure),
			"external_url": d.scalar(&f.web.externalURL),
		}),
		"signatures": d.scalar(&f.signatures),
		"contracts": d.listOr(&f.contracts, d.mapping(keys{
			"files":           d.list(&f.contracts),
			"role":            d.scalar(&f.runner.role),
			"password":        d.scalar(&f.runner.password.value),
			"password_file":   d.scalar(&f.runner.password.file),
			"timeout":         d.scalar(&f.runner.timeout),
			"rows":            d.scalar(&f.runner.rows),
			"schedule":        d.scalar(&f.runner.schedule),
			"shadow_schedule": d.scalar(&f.runner.shadowSchedule),
		})),
		"rows": d.mapping(keys{
			"schedule":  d.scalar(&f.rows.schedule),
			"budget":    d.scalar(&f.rows.budget),
			"triggered": d.scalar(&f.rows.triggered),
		}),
		"notify": d.mapping(keys{
			"slack": d.section(&f.slackOrigin, keys{
				"webhook":      d.scalar(&f.slackWebhook.value),
				"webhook_file": d.scalar(&f.slackWebhook.file),
				"token":        d.scalar(&f.slackToken.value),
				"token_file":   d.scalar(&f.slackToken.file),
				"channel":      d.scalar(&f.slackChannel),
				"channels":     d.routes(&f.slackRoutes),
				"api_url":      d.scalar(&f.slackAPI),
			}),
			"alertmanager": d.section(&f.alertmanagerOrigin, keys{
				"url":      d.list(&f.alertmanagers),
				"url_file": d.scalar(&f.alertmanager.file),
			}),
			"webhook": d.section(&f.webhookOrigin, keys{
				"url":      d.scalar(&f.webhook.value),
				"url_file": d.scalar(&f.webhook.file),
			}),
		}),
	})("top level", root)
	return f
}

func (d document) links(into *[]link) decoder {
	return func(key string, n *yaml.Node) {
		switch {
		case yamlfile.IsNull(n):
			return
		case n.Kind != yaml.SequenceNode:
			d.fail(d.at(n, key), errors.New(`want a list, with each link starting "- name: …"`))
			return
		case len(n.Content) > maxLinks:
			d.fail(d.at(n, key), fmt.Errorf("more than the limit of %d links", maxLinks))
			return
		}
		for _, item := range n.Content {
			var k link
			d.mapping(keys{
				"name":            d.scalar(&k.name),
				"publisher":       d.scalar(&k.publisher.value),
				"publisher_file":  d.scalar(&k.publisher.file),
				"subscriber":      d.scalar(&k.subscriber.value),
				"subscriber_file": d.scalar(&k.subscriber.file),
				"subscription":    d.scalar(&k.subscription),
				"publications":    d.list(&k.publications),
				"include":         d.list(&k.include),
				"exclude":         d.list(&k.exclude),
				"stream":          d.scalar(&k.stream),
				"registry":        d.scalar(&k.registry),
				"contracts":       d.list(&k.contracts),
			})(key, yamlfile.Resolve(item))
			if !k.name.isSet() {
				d.fail(d.at(item, key), errors.New("this link has no name"))
			}
			*into = append(*into, k)
		}
	}
}

func (d document) routes(into *[]route) decoder {
	return func(key string, n *yaml.Node) {
		if n.Kind != yaml.SequenceNode && !yamlfile.IsNull(n) {
			d.fail(d.at(n, key), errors.New(`want a list, with each entry starting "- channel: …"`))
			return
		}
		for _, item := range n.Content {
			r := route{origin: d.at(item, key)}
			d.mapping(keys{
				"channel": d.scalar(&r.channel), "webhook": d.scalar(&r.webhook.value), "webhook_file": d.scalar(&r.webhook.file),
			})(key, yamlfile.Resolve(item))
			*into = append(*into, r)
		}
	}
}

// listOr takes a list as short for a section.
func (d document) listOr(into *[]setting, section decoder) decoder {
	return func(key string, n *yaml.Node) {
		if n.Kind == yaml.MappingNode {
			section(key, n)
		} else {
			d.list(into)(key, n)
		}
	}
}

// checkVersion comes first, so that a newer file is not blamed for its new keys.
func (d document) checkVersion(root *yaml.Node) {
	if root.Kind != yaml.MappingNode {
		return
	}
	for key, value := range yamlfile.Entries(root) {
		if key.Value == "version" && value.Value != fileVersion {
			d.fail(d.at(value, "version"), fmt.Errorf("this schemalag reads only version %s", fileVersion))
		}
	}
}
