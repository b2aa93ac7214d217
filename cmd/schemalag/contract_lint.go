package main

type contractLintCmd struct{}
