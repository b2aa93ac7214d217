package monitor

// shared is what the loops of pairs with one publisher have in common. The zero value is ready.
type shared struct{}
