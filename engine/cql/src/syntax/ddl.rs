//! The rules for CREATE, ALTER, DROP, TRUNCATE and DESCRIBE.

use tidewell_protocol::{Result, invalid};

use super::ast::{
    Alteration, ColumnDeclaration, CreateTable, Describe, Expression, Literal, Name, Options,
    SchemaAction, SchemaStatement,
};
use super::parser::Parser;

/// What Cassandra can create and this engine cannot, by the words that introduce it.
const UNSUPPORTED: [(&str, &str); 10] = [
    ("index", "secondary indexes"),
    ("custom index", "secondary indexes"),
    ("materialized view", "materialized views"),
    ("function", "user-defined functions"),
    ("or replace function", "user-defined functions"),
    ("aggregate", "user-defined aggregates"),
    ("or replace aggregate", "user-defined aggregates"),
    ("trigger", "triggers"),
    ("role", "roles"),
    ("user", "roles"),
];

impl Parser<'_> {
    pub fn schema_statement(&mut self) -> Result<Option<SchemaStatement>> {
        if self.eat("truncate") {
            self.eat_table();
            let target = self.qualified_name()?;
            return Ok(Some(SchemaStatement {
                target,
                lenient: false,
                action: SchemaAction::Truncate,
            }));
        }
        let Some(verb) = ["create", "alter", "drop"].into_iter().find(|verb| self.eat(verb)) else {
            return Ok(None);
        };
        self.refuse_unsupported()?;
        let noun = if self.eat("keyspace") || self.eat("schema") {
            "keyspace"
        } else if self.eat_table() {
            "table"
        } else if self.eat("type") {
            "type"
        } else {
            return Err(self.expected("KEYSPACE, TABLE or TYPE"));
        };
        let lenient = self.eat(if verb == "create" { "if not exists" } else { "if exists" });
        let target = match noun {
            "keyspace" => Name { keyspace: None, name: self.name()? },
            _ => self.qualified_name()?,
        };
        let action = match (verb, noun) {
            ("create", "keyspace") => SchemaAction::CreateKeyspace(self.with_options()?),
            ("alter", "keyspace") => SchemaAction::AlterKeyspace(self.with_options()?),
            (_, "keyspace") => SchemaAction::DropKeyspace,
            ("create", "table") => SchemaAction::CreateTable(self.create_table()?),
            ("alter", "table") => SchemaAction::AlterTable(self.alter_table()?),
            (_, "table") => SchemaAction::DropTable,
            ("create", _) => self.create_type()?,
            ("alter", _) => SchemaAction::AlterType(self.alter_type()?),
            _ => SchemaAction::DropType,
        };
        Ok(Some(SchemaStatement { target, lenient, action }))
    }

    fn refuse_unsupported(&mut self) -> Result<()> {
        match UNSUPPORTED.into_iter().find(|(phrase, _)| self.eat(phrase)) {
            Some((_, feature)) => Err(invalid!("{feature} are not supported")),
            None => Ok(()),
        }
    }

    fn eat_table(&mut self) -> bool {
        self.eat("table") || self.eat("columnfamily")
    }

    fn option(&mut self, options: &mut Options) -> Result<()> {
        let name = self.name()?;
        if options.iter().any(|(earlier, _)| *earlier == name) {
            return Err(self.error(&format!("the option {name} is given twice")));
        }
        self.expect("=")?;
        options.push(match self.expression()? {
            Expression::Column(word) => (name, Expression::Literal(Literal::Text(word))),
            value => (name, value),
        });
        Ok(())
    }

    fn with_options(&mut self) -> Result<Options> {
        self.expect("with")?;
        let mut options = Options::new();
        self.separated("and", |parser| parser.option(&mut options))?;
        Ok(options)
    }

    fn declaration(&mut self) -> Result<ColumnDeclaration> {
        Ok(ColumnDeclaration {
            name: self.name()?,
            type_name: self.type_name()?,
            is_static: self.eat("static"),
        })
    }

    /// Items in parentheses, where a comma may follow the last.
    fn body(&mut self, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.expect("(")?;
        item(self)?;
        while self.eat(",") {
            if !self.is(0, ")") && !self.is(0, ",") {
                item(self)?;
            }
        }
        self.expect(")")
    }

    fn create_table(&mut self) -> Result<CreateTable> {
        let mut table = CreateTable::default();
        self.body(|parser| {
            if parser.eat("primary key") {
                return parser.primary_key().map(|key| table.primary_keys.push(key));
            }
            let column = parser.declaration()?;
            if parser.eat("primary key") {
                table.primary_keys.push((vec![column.name.clone()], Vec::new()));
            }
            table.columns.push(column);
            Ok(())
        })?;
        let mut property = |parser: &mut Self| {
            if parser.eat("compact storage") {
                Err(invalid!("COMPACT STORAGE is not supported"))
            } else if parser.eat("clustering order by") {
                parser.parenthesized(Self::ordering).map(|order| table.clustering_order = order)
            } else {
                parser.option(&mut table.options)
            }
        };
        self.clause("with", |parser| parser.separated("and", &mut property))?;
        Ok(table)
    }

    fn primary_key(&mut self) -> Result<(Vec<String>, Vec<String>)> {
        self.expect("(")?;
        let partition =
            if self.is(0, "(") { self.parenthesized(Self::name)? } else { vec![self.name()?] };
        let clustering = self.clause(",", |parser| parser.separated(",", Self::name))?;
        self.expect(")")?;
        Ok((partition, clustering.unwrap_or_default()))
    }

    fn one_or_more<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if self.is(0, "(") { self.parenthesized(item) } else { Ok(vec![item(self)?]) }
    }

    fn alter_table(&mut self) -> Result<Alteration> {
        if self.eat("add") {
            let lenient = self.eat("if not exists");
            Ok(Alteration::Add { lenient, columns: self.one_or_more(Self::declaration)? })
        } else if self.eat("drop") {
            let lenient = self.eat("if exists");
            Ok(Alteration::Drop { lenient, columns: self.one_or_more(Self::name)? })
        } else if self.is(0, "with") {
            self.with_options().map(Alteration::With)
        } else {
            self.rename("ADD, DROP, RENAME or WITH")
        }
    }

    fn rename(&mut self, expected: &str) -> Result<Alteration> {
        if self.eat("alter") {
            return Err(invalid!("the type of a column or field cannot be changed"));
        }
        if !self.eat("rename") {
            return Err(self.expected(expected));
        }
        let lenient = self.eat("if exists");
        let pair = |parser: &mut Self| {
            Ok((parser.name()?, parser.expect("to").and_then(|()| parser.name())?))
        };
        Ok(Alteration::Rename { lenient, pairs: self.separated("and", pair)? })
    }

    fn create_type(&mut self) -> Result<SchemaAction> {
        if self.eat("as enum") {
            return self.parenthesized(Self::string).map(SchemaAction::CreateEnum);
        }
        let mut fields = Vec::new();
        self.body(|parser| parser.field().map(|field| fields.push(field)))?;
        Ok(SchemaAction::CreateType(fields))
    }

    fn field(&mut self) -> Result<ColumnDeclaration> {
        Ok(ColumnDeclaration { name: self.name()?, type_name: self.type_name()?, is_static: false })
    }

    fn alter_type(&mut self) -> Result<Alteration> {
        if !self.eat("add") {
            return self.rename("ADD or RENAME");
        }
        let label = self.attempt(|parser| {
            let lenient = parser.eat("value").then(|| parser.eat("if not exists"))?;
            Some(Alteration::AddValue { lenient, label: parser.string().ok()? })
        });
        label.map_or_else(
            || {
                Ok(Alteration::Add {
                    lenient: self.eat("if not exists"),
                    columns: vec![self.field()?],
                })
            },
            Ok,
        )
    }

    pub fn describe(&mut self) -> Result<Describe> {
        let lists = ["keyspaces", "tables", "types", "functions", "aggregates"];
        self.refuse_unsupported()?;
        let describe = if self.eat("cluster") {
            Describe::Cluster
        } else if let Some(phrase) = ["schema", "full schema"].into_iter().find(|it| self.eat(it)) {
            Describe::Schema { full: phrase != "schema" }
        } else if let Some(list) = lists.into_iter().find(|list| self.eat(list)) {
            Describe::List(list)
        } else if let Some(phrase) =
            ["keyspace", "only keyspace"].into_iter().find(|it| self.eat(it))
        {
            let name = self.is_name(0).then(|| self.name()).transpose()?;
            Describe::Keyspace { name, only: phrase != "keyspace" }
        } else if self.eat_table() {
            Describe::Table(self.qualified_name()?)
        } else if self.eat("type") {
            Describe::Type(self.qualified_name()?)
        } else {
            Describe::Any(self.qualified_name()?)
        };
        self.eat("with internals");
        Ok(describe)
    }
}
