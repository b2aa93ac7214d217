package diff

var (
	_ = define(Rule{
		Name: "contract-example", Impact: Breaks,
		Summary: "An example of a contract is no longer understood as promised.",
		Explanation: "The writer stores something else for the example's input, the reader makes another decision of it, or one " +
			"of them fails. Replication carries such rows without an error.",
		Remedy: "Undo the change to the writer or the reader. If it is meant, the owner publishes a new version of the contract, " +
			"best with a new column, and says what retires the old one.",
	})
	_ = define(Rule{
		Name: "contract-version-unreadable", Impact: Breaks,
		Summary: "One version of a contract cannot read what another, which is also in use, writes.",
		Explanation: "A column or a payload key that the reader needs is missing, renamed, retyped or optional, a value is one that " +
			"the reader does not allow, or the reader fails on an example.",
		Remedy: "Write both forms until the old version is retired. schemalag contract matrix shows every pair of versions.",
	})
	_ = define(Rule{
		Name: "contract-version-meaning", Impact: Breaks,
		Summary: "One version of a contract misunderstands what another, which is also in use, writes.",
		Explanation: "The two declare another unit, currency, scale or lifecycle event for a column, or the reader makes the wrong " +
			"decision of an example that the other version has written. Nothing fails.",
		Remedy: "Give the new meaning a new column, and write both until the old version is retired.",
	})
	_ = define(Rule{
		Name: "contract-no-retirement", Impact: Breaks,
		Summary:     "Two versions of a contract are in use, and nothing says when the older one ends.",
		Explanation: "Every writer and reader has to serve both for good.",
		Remedy:      "Give the older version a retirement: a date, the consumers that must confirm, or a quiet shadow comparison.",
	})
	_ = define(Rule{
		Name: "contract-past-retirement", Impact: Breaks,
		Summary:     "A version of a contract is still in use after its retirement.",
		Explanation: "Its date has come, or all its other conditions hold: every consumer has confirmed, and the shadow comparison has been quiet for long enough.",
		Remedy:      "Set its status to retired, or move the retirement.",
	})
	_ = define(Rule{
		Name: "contract-shadow-differs", Impact: Breaks,
		Summary:     "The readers of two versions of a contract decide differently about real rows.",
		Explanation: "Both ran over the same recent rows. A consumer that moves to the newer version would act differently on those.",
		Remedy:      "schemalag contract shadow --show-values shows some of the rows. Mend the reader, or acknowledge the difference if it is meant.",
	})
)
