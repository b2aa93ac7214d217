// Package sqlparse turns expressions and partition bounds, as PostgreSQL 14 to
// 18 write them with an empty search_path, into a small tree.
//
// It is the only user of PostgreSQL's parser, whose grammar is that of 17. Text
// that does not parse, holds a NUL byte, or is past [MaxBytes] or [MaxDepth] is
// an error; callers treat it as unknown.
package sqlparse

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
)

// The limits on one text.
const (
	MaxBytes = 1 << 20
	// MaxDepth bounds the nesting of parentheses, and that of the tree.
	MaxDepth = 200
	// maxChain bounds the operators in a row without parentheses, each of which
	// takes stack in the parser's C code.
	maxChain = 2000
)

var (
	errDeep          = fmt.Errorf("the expression is nested more than %d deep", MaxDepth)
	errNotExpression = errors.New("the text is not a list of expressions")
)

// Expr parses one expression.
func Expr(sql string) (*Node, error) {
	list, err := List(sql)
	if err != nil {
		return nil, err
	}
	if len(list) != 1 {
		return nil, fmt.Errorf("the text has %d expressions, not one", len(list))
	}
	return list[0], nil
}

// List parses comma-separated expressions, such as the keys of an index.
func List(sql string) ([]*Node, error) {
	statement, c, err := parse("SELECT ", sql)
	if err != nil {
		return nil, err
	}
	query := statement.GetSelectStmt()
	targets := query.GetTargetList()
	if len(targets) == 0 {
		return nil, errNotExpression
	}
	query.TargetList = nil
	if !proto.Equal(query, &pg.SelectStmt{Op: pg.SetOperation_SETOP_NONE, LimitOption: pg.LimitOption_LIMIT_OPTION_DEFAULT}) {
		return nil, errNotExpression
	}
	list := make([]*Node, len(targets))
	for i, target := range targets {
		if target.GetResTarget().GetName() != "" {
			return nil, errNotExpression
		}
		list[i] = c.node(target.GetResTarget().GetVal())
	}
	if c.err != nil {
		return nil, c.err
	}
	return list, nil
}

// parse parses the one statement that prefix and text make.
func parse(prefix, text string) (*pg.Node, *converter, error) {
	text = strings.TrimPrefix(text, "\uFEFF")
	switch {
	case len(text) > MaxBytes:
		return nil, nil, fmt.Errorf("the text is longer than %d bytes", MaxBytes)
	case strings.ContainsRune(text, 0):
		return nil, nil, errors.New("the text has a NUL byte")
	case !utf8.ValidString(text):
		return nil, nil, errors.New("the text is not UTF-8")
	}
	if err := checkNesting(text); err != nil {
		return nil, nil, err
	}
	tree, err := pg.Parse(prefix + text)
	if err != nil {
		return nil, nil, fmt.Errorf("parsing SQL: %w", err)
	}
	if len(tree.GetStmts()) != 1 {
		return nil, nil, errors.New("the text has more than one statement")
	}
	return tree.GetStmts()[0].GetStmt(), &converter{source: prefix + text}, nil
}

// checkNesting refuses text whose tree could overflow the C stack.
func checkNesting(text string) error {
	if len(text) <= 2*MaxDepth {
		return nil
	}
	scan, err := pg.Scan(text)
	if err != nil {
		return fmt.Errorf("parsing SQL: %w", err)
	}
	var outer []int
	clauses := 0
	chain := 0 // tokens since the last comma, AND, OR or WHEN, at this level and those around it
	for _, token := range scan.GetTokens() {
		switch token.GetToken() {
		case pg.Token_ASCII_40, pg.Token_ASCII_91, pg.Token_CASE:
			outer = append(outer, chain)
		case pg.Token_ASCII_41, pg.Token_ASCII_93, pg.Token_END_P:
			if len(outer) > 0 {
				chain, outer = outer[len(outer)-1]+1, outer[:len(outer)-1]
			}
		case pg.Token_ASCII_44, pg.Token_AND, pg.Token_OR, pg.Token_WHEN:
			chain = 0
			if len(outer) > 0 {
				chain = outer[len(outer)-1]
			}
		case pg.Token_SELECT, pg.Token_UNION, pg.Token_INTERSECT, pg.Token_EXCEPT, pg.Token_JOIN, pg.Token_BETWEEN:
			// These nest across commas and ANDs.
			if clauses++; clauses > maxChain/4 {
				return errDeep
			}
		default:
			chain++
		}
		if len(outer) > MaxDepth || chain > maxChain {
			return errDeep
		}
	}
	return nil
}
