package main

type contractMatrixCmd struct{}
