package main

import "errors"

type demoCmd struct {
	Keep bool `help:"Leave the pair running to play with."`
}

func (c *demoCmd) Run(*app) error { return errors.New("the demo is not built yet") }
