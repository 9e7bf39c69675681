//! The rules for SELECT, INSERT, UPDATE, DELETE and BATCH.

use tidewell_protocol::Result;
use tidewell_protocol::request::BatchKind;

use super::ast::{
    Action, Condition, Expression, Literal, Relation, Select, Statement, Summarize, Using, Write,
};
use super::lexer::Token;
use super::parser::Parser;

impl Parser<'_> {
    /// Takes a word that can also be a column's name, if it is not one here.
    fn eat_modifier(&mut self, word: &str) -> bool {
        !["from", "as", ",", ".", "["].iter().any(|next| self.is(1, next)) && self.eat(word)
    }

    fn selector(&mut self) -> Result<(Expression, Option<String>)> {
        Ok((self.expression()?, self.clause("as", Self::name)?))
    }

    fn relations(&mut self) -> Result<Vec<Relation>> {
        self.separated("and", Self::relation)
    }

    /// An integer or a marker.
    fn amount(&mut self) -> Result<Expression> {
        let ahead = usize::from(self.is(0, "-"));
        let is_integer = matches!(self.peek(ahead), Token::Literal(Literal::Integer(_)));
        if !is_integer && !self.is(0, "?") && !self.is(0, ":") {
            return Err(self.expected("an integer"));
        }
        self.expression()
    }

    fn summarize(&mut self) -> Result<Summarize> {
        Ok(Summarize {
            column: self.name()?,
            width: self.expect("every").and_then(|()| self.amount())?,
            origin: self.expect("origin").and_then(|()| self.amount())?,
        })
    }

    pub fn select(&mut self) -> Result<Select> {
        Ok(Select {
            packed: self.eat_modifier("packed"),
            json: self.eat_modifier("json"),
            distinct: self.eat_modifier("distinct"),
            selectors: if self.eat("*") {
                Vec::new()
            } else {
                self.separated(",", Self::selector)?
            },
            table: self.expect("from").and_then(|()| self.qualified_name())?,
            relations: self.clause("where", Self::relations)?.unwrap_or_default(),
            group_by: self
                .clause("group by", |it| it.separated(",", Self::expression))?
                .unwrap_or_default(),
            summarize: self.clause("summarize", Self::summarize)?,
            order_by: self
                .clause("order by", |it| it.separated(",", Self::ordering))?
                .unwrap_or_default(),
            per_partition_limit: self.clause("per partition limit", Self::amount)?,
            limit: self.clause("limit", Self::amount)?,
            allow_filtering: self.eat("allow filtering"),
            bypass_cache: self.eat("bypass cache"),
        })
    }

    fn using(&mut self, takes_ttl: bool) -> Result<Using> {
        let mut using = Using::default();
        let mut option = |parser: &mut Self| {
            let slot = if parser.eat("timestamp") {
                &mut using.timestamp
            } else if takes_ttl && parser.eat("ttl") {
                &mut using.ttl
            } else {
                return Err(parser.expected(if takes_ttl {
                    "TTL or TIMESTAMP"
                } else {
                    "TIMESTAMP"
                }));
            };
            if slot.is_some() {
                return Err(parser.error("the option is given twice"));
            }
            parser.amount().map(|amount| *slot = Some(amount))
        };
        self.clause("using", |parser| parser.separated("and", &mut option))?;
        Ok(using)
    }

    pub fn batch(&mut self) -> Result<Statement> {
        let kinds = [("unlogged", BatchKind::Unlogged), ("counter", BatchKind::Counter)];
        let kind =
            kinds.into_iter().find(|(word, _)| self.eat(word)).map_or(BatchKind::Logged, |it| it.1);
        self.expect("batch")?;
        let (using, mut writes) = (self.using(true)?, Vec::new());
        while !self.eat("apply batch") {
            writes.push(self.write("INSERT, UPDATE, DELETE or APPLY BATCH")?);
            self.eat(";");
        }
        Ok(Statement::Batch { kind, using, writes })
    }

    pub fn write(&mut self, expected: &str) -> Result<Write> {
        if self.eat("insert") {
            return self.insert();
        }
        let (table, using, action);
        if self.eat("update") {
            (table, using) = (self.qualified_name()?, self.using(true)?);
            self.expect("set")?;
            action = Action::Update(self.separated(",", Self::assignment)?);
        } else if self.eat("delete") {
            action = Action::Delete(self.until("from", Self::target)?);
            (table, using) = (self.qualified_name()?, self.using(false)?);
        } else {
            return Err(self.expected(expected));
        }
        self.expect("where")?;
        let relations = self.relations()?;
        let condition = match self.eat("if exists") {
            true => Some(Condition::Exists),
            false => self.clause("if", Self::relations)?.map(Condition::Columns),
        };
        Ok(Write { table, action, using, relations, condition })
    }

    fn insert(&mut self) -> Result<Write> {
        self.expect("into")?;
        let table = self.qualified_name()?;
        let action = if self.eat("json") {
            let json = self.term()?;
            Action::InsertJson {
                json,
                default_unset: !self.eat("default null") && self.eat("default unset"),
            }
        } else {
            let columns = self.parenthesized(Self::name)?;
            if self.eat("packed") {
                Action::InsertPacked { columns, frame: self.term()? }
            } else {
                self.expect("values")?;
                Action::Insert { columns, values: self.parenthesized(Self::term)? }
            }
        };
        let condition = self.eat("if not exists").then_some(Condition::NotExists);
        Ok(Write { table, action, using: self.using(true)?, relations: Vec::new(), condition })
    }

    /// A column, or one of its elements or fields.
    fn target(&mut self) -> Result<Expression> {
        if !self.is_name(0) || self.is(1, "(") {
            return Err(self.expected("a column"));
        }
        self.accessed()
    }

    fn assignment(&mut self) -> Result<(Expression, Expression)> {
        let target = self.target()?;
        if let Some(operator) = ["+=", "-="].into_iter().find(|operator| self.eat(operator)) {
            let value = Expression::Call(operator[..1].into(), vec![target.clone(), self.term()?]);
            return Ok((target, value));
        }
        self.expect("=")?;
        let refers_to_column = self.is(1, "+") || self.is(1, "-");
        let is_own = self.is_name(0)
            && matches!((&target, self.peek(0)), (Expression::Column(name), Token::Word(it) | Token::Quoted(it)) if name == it);
        Ok((target, if refers_to_column && is_own { self.expression()? } else { self.term()? }))
    }
}
