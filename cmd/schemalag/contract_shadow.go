package main

type contractShadowCmd struct{}
