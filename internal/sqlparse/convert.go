package sqlparse

import (
	"fmt"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// maxNodes bounds a tree, in which CASE x WHEN and BETWEEN repeat an operand.
const maxNodes = 1 << 20

// converter turns the parser's tree into ours, and keeps the first error.
type converter struct {
	source string
	depth  int
	nodes  int
	err    error
}

func (c *converter) fail(err error) *Node {
	if c.err == nil {
		c.err = err
	}
	return New(Null)
}

func (c *converter) unsupported(what string) *Node {
	return c.fail(fmt.Errorf("%s is not understood in an expression", what))
}

func (c *converter) list(nodes ...*pg.Node) []*Node {
	out := make([]*Node, len(nodes))
	for i, n := range nodes {
		out[i] = c.node(n)
	}
	return out
}

func (c *converter) node(n *pg.Node) *Node {
	c.depth++
	c.nodes++
	defer func() { c.depth-- }()
	if c.err != nil || c.depth > MaxDepth || c.nodes > maxNodes {
		return c.fail(errDeep)
	}
	switch n := n.GetNode().(type) {
	case *pg.Node_ColumnRef:
		return c.column(n.ColumnRef)
	case *pg.Node_AConst:
		return constant(n.AConst)
	case *pg.Node_TypeCast:
		return cast(c.node(n.TypeCast.GetArg()), c.typeName(n.TypeCast.GetTypeName()))
	case *pg.Node_CollateClause:
		return named(Collate, n.CollateClause.GetCollname(), c.list(n.CollateClause.GetArg()))
	case *pg.Node_AExpr:
		return c.operator(n.AExpr)
	case *pg.Node_BoolExpr:
		op := map[pg.BoolExprType]Op{pg.BoolExprType_AND_EXPR: And, pg.BoolExprType_OR_EXPR: Or, pg.BoolExprType_NOT_EXPR: Not}
		return New(op[n.BoolExpr.GetBoolop()], c.list(n.BoolExpr.GetArgs()...)...)
	case *pg.Node_NullTest:
		if n.NullTest.GetNulltesttype() == pg.NullTestType_IS_NULL {
			return New(IsNull, c.node(n.NullTest.GetArg()))
		}
		return New(NotNull, c.node(n.NullTest.GetArg()))
	case *pg.Node_BooleanTest:
		return booleanTest(n.BooleanTest.GetBooltesttype(), c.node(n.BooleanTest.GetArg()))
	case *pg.Node_AArrayExpr:
		return New(Array, c.list(n.AArrayExpr.GetElements()...)...)
	case *pg.Node_CaseExpr:
		return c.caseExpr(n.CaseExpr)
	case *pg.Node_FuncCall:
		return named(Call, n.FuncCall.GetFuncname(), c.arguments(n.FuncCall))
	case *pg.Node_NamedArgExpr:
		return call(n.NamedArgExpr.GetName()+" =>", c.node(n.NamedArgExpr.GetArg()))
	case *pg.Node_CoalesceExpr:
		return call("coalesce", c.list(n.CoalesceExpr.GetArgs()...)...)
	case *pg.Node_MinMaxExpr:
		return call(keyword(n.MinMaxExpr.GetOp().String(), "IS_"), c.list(n.MinMaxExpr.GetArgs()...)...)
	case *pg.Node_SqlvalueFunction:
		return canonical(call(strings.TrimSuffix(keyword(n.SqlvalueFunction.GetOp().String(), "SVFOP_"), "_n")))
	case *pg.Node_RowExpr:
		return call("row", c.list(n.RowExpr.GetArgs()...)...)
	case *pg.Node_AIndirection:
		return c.indirection(n.AIndirection)
	case *pg.Node_JsonIsPredicate:
		is := n.JsonIsPredicate
		return call(fmt.Sprint("is json ", keyword(is.GetItemType().String(), "JS_TYPE_"), " ", is.GetUniqueKeys()), c.node(is.GetExpr()))
	default:
		return c.unsupported(strings.TrimPrefix(fmt.Sprintf("%T", n), "*pg_query.Node_"))
	}
}

func keyword(enum, prefix string) string { return strings.ToLower(strings.TrimPrefix(enum, prefix)) }

func call(name string, args ...*Node) *Node { return &Node{Op: Call, Text: name, Args: args} }

func (c *converter) arguments(f *pg.FuncCall) []*Node {
	if f.GetAggStar() || f.GetAggDistinct() || f.GetOver() != nil || f.GetAggFilter() != nil || len(f.GetAggOrder()) > 0 {
		c.unsupported("an aggregate")
	}
	args := c.list(f.GetArgs()...)
	if f.GetFuncVariadic() && len(args) > 0 {
		args[len(args)-1] = call("variadic", args[len(args)-1])
	}
	return args
}

func splitName(parts []*pg.Node) (schema, name string) {
	for _, part := range parts {
		schema, name = name, part.GetString_().GetSval()
	}
	if schema == "pg_catalog" {
		schema = ""
	}
	return schema, name
}

func named(op Op, parts []*pg.Node, args []*Node) *Node {
	schema, name := splitName(parts)
	return canonical(&Node{Op: op, Schema: schema, Text: name, Args: args})
}

func (c *converter) column(ref *pg.ColumnRef) *Node {
	fields := ref.GetFields()
	if len(fields) != 1 || fields[0].GetString_() == nil {
		return c.unsupported("a whole row or a qualified column")
	}
	// PostgreSQL writes a column called value in lower case.
	name, at := fields[0].GetString_().GetSval(), int(ref.GetLocation())
	if name == "value" && at >= 0 && at < len(c.source) && strings.HasPrefix(c.source[at:], "VALUE") {
		return New(Value)
	}
	return &Node{Op: Column, Text: name}
}

func constant(k *pg.A_Const) *Node {
	switch v := k.GetVal().(type) {
	case *pg.A_Const_Ival:
		return &Node{Op: Number, Text: strconv.Itoa(int(v.Ival.GetIval()))}
	case *pg.A_Const_Fval:
		return &Node{Op: Number, Text: v.Fval.GetFval()}
	case *pg.A_Const_Boolval:
		return &Node{Op: Bool, Text: strconv.FormatBool(v.Boolval.GetBoolval())}
	case *pg.A_Const_Sval:
		return &Node{Op: String, Text: v.Sval.GetSval()}
	case *pg.A_Const_Bsval:
		return cast(&Node{Op: String, Text: v.Bsval.GetBsval()}, Type{Name: "varbit"})
	default:
		return New(Null)
	}
}

func (c *converter) typeName(name *pg.TypeName) Type {
	t := Type{Array: len(name.GetArrayBounds()) > 0}
	t.Schema, t.Name = splitName(name.GetNames())
	for _, mod := range name.GetTypmods() {
		if number := mod.GetAConst().GetIval(); number != nil {
			t.Mods = append(t.Mods, int(number.GetIval()))
		} else {
			t.Name += " " + c.node(mod).String() // as in geometry(Point,4326)
		}
	}
	return t
}

func (c *converter) operator(e *pg.A_Expr) *Node {
	left, right := e.GetLexpr(), e.GetRexpr()
	switch kind := e.GetKind(); kind {
	case pg.A_Expr_Kind_AEXPR_OP, pg.A_Expr_Kind_AEXPR_LIKE, pg.A_Expr_Kind_AEXPR_ILIKE, pg.A_Expr_Kind_AEXPR_SIMILAR:
		if left == nil {
			return named(Operator, e.GetName(), c.list(right))
		}
		return named(Operator, e.GetName(), c.list(left, right))
	case pg.A_Expr_Kind_AEXPR_OP_ANY:
		return named(Any, e.GetName(), c.list(left, right))
	case pg.A_Expr_Kind_AEXPR_OP_ALL:
		return named(All, e.GetName(), c.list(left, right))
	case pg.A_Expr_Kind_AEXPR_DISTINCT:
		return New(Distinct, c.list(left, right)...)
	case pg.A_Expr_Kind_AEXPR_NOT_DISTINCT:
		return New(Not, New(Distinct, c.list(left, right)...))
	case pg.A_Expr_Kind_AEXPR_NULLIF:
		return call("nullif", c.list(left, right)...)
	case pg.A_Expr_Kind_AEXPR_IN:
		op := Any
		if _, name := splitName(e.GetName()); name == "<>" {
			op = All
		}
		return named(op, e.GetName(), []*Node{c.node(left), New(Array, c.list(right.GetList().GetItems()...)...)})
	case pg.A_Expr_Kind_AEXPR_BETWEEN, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN:
		ends := c.list(right.GetList().GetItems()...)
		between := New(And, Compare(c.node(left), ">=", ends[0]), Compare(c.node(left), "<=", ends[1]))
		if kind == pg.A_Expr_Kind_AEXPR_NOT_BETWEEN {
			return New(Not, between)
		}
		return between
	default:
		return c.unsupported(keyword(kind.String(), "AEXPR_"))
	}
}

func booleanTest(test pg.BoolTestType, arg *Node) *Node {
	switch test {
	case pg.BoolTestType_IS_TRUE:
		return New(IsTrue, arg)
	case pg.BoolTestType_IS_NOT_TRUE:
		return New(Not, New(IsTrue, arg))
	case pg.BoolTestType_IS_FALSE:
		return New(IsTrue, New(Not, arg))
	case pg.BoolTestType_IS_NOT_FALSE:
		return New(Not, New(IsTrue, New(Not, arg)))
	case pg.BoolTestType_IS_UNKNOWN:
		return New(IsNull, arg)
	default:
		return New(NotNull, arg)
	}
}

func (c *converter) caseExpr(e *pg.CaseExpr) *Node {
	out := New(Case)
	for _, arm := range e.GetArgs() {
		when := c.node(arm.GetCaseWhen().GetExpr())
		if e.GetArg() != nil {
			when = Compare(c.node(e.GetArg()), "=", when)
		}
		out.Args = append(out.Args, when, c.node(arm.GetCaseWhen().GetResult()))
	}
	otherwise := New(Null)
	if e.GetDefresult() != nil {
		otherwise = c.node(e.GetDefresult())
	}
	out.Args = append(out.Args, otherwise)
	return out
}

// indirection turns fields and subscripts into calls.
func (c *converter) indirection(e *pg.A_Indirection) *Node {
	name, args := "", c.list(e.GetArg())
	for _, step := range e.GetIndirection() {
		index := step.GetAIndices()
		if index == nil {
			name += "." + strconv.Quote(step.GetString_().GetSval())
			continue
		}
		name += "["
		if index.GetLidx() != nil {
			name, args = name+"i", append(args, c.node(index.GetLidx()))
		}
		if index.GetIsSlice() {
			name += ":"
		}
		if index.GetUidx() != nil {
			name, args = name+"i", append(args, c.node(index.GetUidx()))
		}
		name += "]"
	}
	return call(name, args...)
}
