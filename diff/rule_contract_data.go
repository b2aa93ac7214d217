package diff

var (
	_ = define(Rule{
		Name: "contract-gone", Impact: Breaks,
		Summary: "A table or column that a contract promises is not there.",
		Explanation: "Replication stays healthy when both sides lose a column, but every query that names it fails. " +
			"A column that the subscriber has and no publication sends counts too: its values do not arrive.",
		Remedy: "Bring it back, or have its owner publish a version of the contract without it, once its readers have moved on.",
	})
	_ = define(Rule{
		Name: "contract-renamed", Impact: Breaks,
		Summary: "A table or column that a contract promises has another name.",
		Explanation: "Replication stays healthy when both sides rename it, but every query with the old name fails. " +
			"An earlier snapshot proves the rename. Without one, the finding says that it is a guess.",
		Remedy: "Rename it back, or have its owner publish a version of the contract with the new name, and move the readers to that.",
	})
	_ = define(Rule{
		Name: "contract-retyped", Impact: Breaks,
		Summary: "A column does not have the type that a contract promises.",
		Explanation: "Readers were written for the promised type. Any spelling of it passes, and so does a domain over it. " +
			"A wider type does not: it holds values that they do not expect.",
		Remedy: "Change the type back, or have the owner publish a version of the contract with the new type.",
	})
	_ = define(Rule{
		Name: "contract-required", Impact: Breaks,
		Summary: "A column that a contract calls required can be NULL, or is.",
		Explanation: "It is predicted where no NOT NULL, primary key, CHECK or domain keeps NULL out, and reproduced where rows hold one. " +
			"A subscriber needs no constraint of its own for a column that the publisher guarantees and sends.",
		Remedy: "Mend the writer, fill the rows, and set NOT NULL, on the publisher first. Or have the owner withdraw the promise.",
	})
	_ = define(Rule{
		Name: "contract-values", Impact: Breaks,
		Summary:     "Rows hold values that a contract does not allow.",
		Explanation: "They are outside its list of values, its pattern, its range or its lengths. NULL is left to the rules about NULL.",
		Remedy:      "Mend the writer and then the rows. If the values are meant, teach the readers first, and then have the owner allow them.",
	})
	_ = define(Rule{
		Name: "contract-quality", Impact: Breaks,
		Summary:     "Rows break a contract's rule on NULLs, missing values, duplicates or their number, or one written in SQL.",
		Explanation: "The measure was taken on real rows, and is outside the rule's bounds.",
		Remedy:      "Mend the writer and then the rows, on the publisher. Or have the owner change the rule.",
	})
	_ = define(Rule{
		Name: "contract-cast", Impact: Breaks,
		Summary: "Rows hold values that the reader's cast refuses.",
		Explanation: "A text column takes \"Not Available\" as readily as an amount, and so does replication. " +
			"One such value fails every query that casts it.",
		Error:  "invalid input syntax for type …",
		Remedy: "Have the writer store NULL for what is not known, and mend the rows on the publisher.",
	})
	_ = define(Rule{
		Name: "contract-payload", Impact: Breaks,
		Summary: "JSON events lack a required key, or have a key of another type.",
		Explanation: "To PostgreSQL a payload is one value, so no schema shows a change inside it. " +
			"The boundary that broke is between the event and the code that reads it.",
		Remedy: "Have the producer write the promised keys again. Or teach the readers both forms, and then publish a new version of the contract.",
	})
	_ = define(Rule{
		Name: "contract-mapper", Impact: Breaks,
		Summary: "The mapper from JSON events to columns does not fit the events.",
		Explanation: "It reads a key that the events do not carry, gives a value that the column's type refuses, or gives another " +
			"value than the column holds. The boundary that broke is between the event and the mapper. " +
			"A database column that has the old key's name is not at fault, and renaming it would break its readers too.",
		Remedy: "Have the mapper read both the new key and the old one, and map the affected events again. Leave the column as it is.",
	})
)
