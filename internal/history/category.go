package history

// Category is what a change is to someone who reads the data. Most have that of their kind.
type Category string

// The categories beside added, removed, renamed and retyped.
const (
	// InMeaning is for a change after which the same name and type may say something else.
	InMeaning Category = "changed-in-meaning"
	// Other is for a setting or definition that is none of the five, such as an owner.
	Other Category = "other"
)

func categoryOf(kind Kind, class Class, object string) Category {
	switch {
	case class == Comment || class == Default || class == Generated:
		return InMeaning
	case kind != Altered:
		return Category(kind)
	case class == Field: // their order
		return Category(Retyped)
	case class == Function || class == Label || class == Collation || class == RowFilter,
		class == Server && (object == "timezone" || object == "lc_monetary" || object == "lc_collate"):
		return InMeaning
	}
	return Other
}
