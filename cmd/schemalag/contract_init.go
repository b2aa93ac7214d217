package main

type contractInitCmd struct{}
