package twin

import (
	"embed"
	"strings"
	"text/template"

	"github.com/schemalag/schemalag/internal/ident"
)

//go:embed sql/*.sql
var sqlFiles embed.FS

var scripts = template.Must(template.New("").Funcs(template.FuncMap{
	"literal": ident.Literal, "literals": literals,
}).ParseFS(sqlFiles, "sql/*.sql"))

// script returns sql/name.sql, filled in with the words.
func script(name string, words []string) string {
	var sql strings.Builder
	if err := scripts.ExecuteTemplate(&sql, name+".sql", words); err != nil {
		panic(err) // The templates are ours.
	}
	return sql.String()
}

func literals(values []string) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = ident.Literal(value)
	}
	return strings.Join(quoted, ", ")
}
