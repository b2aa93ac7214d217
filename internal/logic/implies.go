package logic

import (
	"cmp"
	"slices"
)

// Implies decides whether every row meets a requirement, as a CHECK is met: by
// TRUE or NULL, without an error. Wrap it in [IsTrue] where NULL does not pass.
func (r *Row) Implies(requirement Expr) Result {
	q := newQuestion(r)
	q.judging = true
	whole := q.subscriber.condition(requirement.tree())
	result := Result{Verdict: Implied}
	for _, part := range whole.conjuncts() {
		switch judged := q.judge(part); {
		case judged.Verdict == Broken && !judged.NoExample:
			judged.Always = q.alwaysFails(whole)
			return judged
		case judged.Verdict == Broken && result.Verdict != Broken, judged.Verdict == Unknown && result.Verdict == Implied:
			result = judged
		}
	}
	if result.Verdict == Broken {
		result.Always = q.alwaysFails(whole)
	}
	return result
}

func (q *question) hunt(requirement *term) *hunt {
	h := &hunt{search: search{encoder: &encoder{q: q}}, requirement: requirement}
	own := requirement.columns()
	h.facts, h.columns = q.factsAbout(own)
	h.own = len(own)
	return h
}

const tooMuchWork = "the conditions are too large to decide"

// judge decides one part of a requirement.
func (q *question) judge(requirement *term) Result {
	h := q.hunt(requirement)
	if requirement.size >= maxSize || slices.ContainsFunc(h.facts, func(f fact) bool { return f.size >= maxSize }) {
		return Result{Reason: tooMuchWork}
	}
	twin := slices.ContainsFunc(h.facts, func(f fact) bool {
		return f.id == requirement.id || f.op == opIsTrue && f.args[0].id == requirement.id
	})
	neverFalse := twin || h.refutes(func(e *encoder) *formula { return all(e.gives(requirement, false), e.raises(requirement).not()) })
	if !h.found && h.refutes(func(e *encoder) *formula { return e.raises(requirement) }) && neverFalse {
		return Result{Verdict: Implied}
	}
	if h.found {
		return Result{Verdict: Broken, Example: h.cells(), Raises: requirement.eval(h.row).state == raised}
	}
	obstacle, free := cmp.Or(requirement.foreign, requirement.vague), true
	for _, f := range h.facts {
		obstacle, free = cmp.Or(obstacle, f.foreign, f.vague), free && f.assumed
	}
	// A conversion that is not followed may leave only values that pass.
	for _, column := range requirement.columns() {
		free = free && q.subscriber.column(column).vague == ""
	}
	reason := "cannot evaluate " + cmp.Or(obstacle, "the condition")
	switch {
	case free && requirement.foreign == "" && requirement.vague != "" && q.budget.left() && (h.stuck || !h.sampled()):
		return Result{Verdict: Broken, NoExample: true, Reason: reason}
	case !q.budget.left():
		reason = tooMuchWork
	case obstacle == "":
		reason = "found neither a proof nor a row that fails"
	}
	return Result{Reason: reason}
}

// sampled reports whether values of all the columns' types can be made up.
func (h *hunt) sampled() bool {
	return !slices.ContainsFunc(h.columns, func(column int) bool {
		t := h.q.sent(column).typ
		return t.class <= composites && samples[t.name] == nil
	})
}

func (q *question) alwaysFails(requirement *term) (proved bool) {
	h := q.hunt(requirement)
	h.proofOnly = true
	q.budget.limited(maxSteps/8, func() { proved = h.refutes(func(e *encoder) *formula { return e.passes(requirement) }) })
	return proved
}

// Same reports whether an expression of the publisher and one of the subscriber
// have one canonical form, and so give equal values wherever both give one.
func (r *Row) Same(publisher, subscriber Expr) bool {
	q := newQuestion(r)
	return q.publisher.term(publisher.tree()).id == q.subscriber.term(subscriber.tree()).id
}
