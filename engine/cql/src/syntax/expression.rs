//! The rules for values, selectors, relations and type names.

use tidewell_protocol::{DataType, Result, invalid};

use super::ast::{Expression, Literal, Name, Operator, Relation, TypeName};
use super::lexer::Token;
use super::parser::Parser;

const OPERATORS: [(&str, Operator); 9] = [
    ("=", Operator::Equal),
    ("!=", Operator::NotEqual),
    ("<", Operator::Less),
    ("<=", Operator::LessOrEqual),
    (">", Operator::Greater),
    (">=", Operator::GreaterOrEqual),
    ("in", Operator::In),
    ("contains key", Operator::ContainsKey),
    ("contains", Operator::Contains),
];

impl Parser<'_> {
    pub fn expression(&mut self) -> Result<Expression> {
        self.chain(&["+", "-"], |parser| parser.chain(&["*", "/", "%"], Self::signed))
    }

    /// Operands with operators between them, grouped from the left.
    fn chain(
        &mut self,
        operators: &[&str],
        operand: impl Fn(&mut Self) -> Result<Expression>,
    ) -> Result<Expression> {
        let depth = self.depth;
        let mut left = operand(self)?;
        while let Some(operator) = operators.iter().find(|operator| self.eat(operator)) {
            self.deepen()?;
            left = Expression::Call((*operator).into(), vec![left, operand(self)?]);
        }
        self.depth = depth;
        Ok(left)
    }

    fn signed(&mut self) -> Result<Expression> {
        if !self.eat("-") {
            return self.accessed();
        }
        Ok(match self.accessed()? {
            Expression::Literal(Literal::Integer(it)) => {
                Expression::Literal(Literal::Integer(format!("-{it}")))
            }
            Expression::Literal(Literal::Float(it)) => {
                Expression::Literal(Literal::Float(format!("-{it}")))
            }
            Expression::Literal(Literal::Duration(it)) => {
                Expression::Literal(Literal::Duration(format!("-{it}")))
            }
            other => Expression::Call("-".into(), vec![other]),
        })
    }

    /// A value, and the fields and elements that are taken from it.
    pub fn accessed(&mut self) -> Result<Expression> {
        let depth = self.depth;
        self.deepen()?;
        let mut value = self.primary()?;
        while !matches!(value, Expression::Literal(_)) && (self.is(0, ".") || self.is(0, "[")) {
            self.deepen()?;
            value = if self.eat(".") {
                Expression::Field(value.into(), self.name()?)
            } else {
                self.subscript(value)?
            };
        }
        self.depth = depth;
        Ok(value)
    }

    fn subscript(&mut self, collection: Expression) -> Result<Expression> {
        self.expect("[")?;
        let unless = |parser: &mut Self, symbol| {
            (!parser.is(0, symbol)).then(|| parser.expression().map(Box::new)).transpose()
        };
        let value = match unless(self, "..")? {
            Some(key) if !self.is(0, "..") => Expression::Element(collection.into(), key),
            from => {
                self.expect("..")?;
                Expression::Range(collection.into(), from, unless(self, "]")?)
            }
        };
        self.expect("]")?;
        Ok(value)
    }

    fn primary(&mut self) -> Result<Expression> {
        if let Token::Literal(literal) = self.peek(0).clone() {
            self.advance();
            Ok(Expression::Literal(literal))
        } else if self.eat("null") {
            Ok(Expression::Literal(Literal::Null))
        } else if let Some(word) = ["nan", "infinity"].into_iter().find(|word| self.eat(word)) {
            Ok(Expression::Literal(Literal::Float(word.into())))
        } else if self.eat("?") {
            Ok(Expression::Marker(self.next_marker()?, None))
        } else if self.eat(":") {
            Ok(Expression::Marker(self.next_marker()?, Some(self.name()?)))
        } else if self.eat("[") {
            self.until("]", Self::expression).map(Expression::List)
        } else if self.eat("{") {
            self.braces()
        } else if let Some(type_name) = self.attempt(Self::hint) {
            Ok(Expression::Hint(type_name, self.signed()?.into()))
        } else if self.is(0, "(") {
            self.parenthesized(Self::expression).map(Expression::Tuple)
        } else {
            self.column_or_call()
        }
    }

    /// A type in parentheses, if a value follows it.
    fn hint(&mut self) -> Option<TypeName> {
        let type_name = self.eat("(").then(|| self.type_name().ok())??;
        let is_native = DataType::native(&type_name.name.name).is_some();
        let has_value = self.eat(")")
            && (matches!(self.peek(0), Token::Literal(_))
                || ["?", ":", "[", "{", "(", "null", "nan", "infinity"]
                    .iter()
                    .any(|it| self.is(0, it))
                || (is_native && (self.is(0, "-") || self.is_name(0))));
        has_value.then_some(type_name)
    }

    fn column_or_call(&mut self) -> Result<Expression> {
        if self.eat("cast (") {
            let value = self.expression()?;
            self.expect("as")?;
            let type_name = self.type_name()?;
            self.expect(")")?;
            return Ok(Expression::Cast(value.into(), type_name));
        }
        if self.eat("count ( * )") {
            return Ok(Expression::Call("count".into(), Vec::new()));
        }
        if self.is(0, "system") && self.is(1, ".") && self.is(3, "(") {
            self.expect("system .")?;
        }
        let name = match self.is(1, "(") && self.eat("token") {
            true => "token".into(),
            false => self.name().map_err(|_| self.expected("a value"))?,
        };
        match self.eat("(") {
            true => Ok(Expression::Call(name, self.until(")", Self::expression)?)),
            false => Ok(Expression::Column(name)),
        }
    }

    /// A set, a map or a user type's fields, after the opening brace.
    fn braces(&mut self) -> Result<Expression> {
        if self.is_name(0) && self.is(1, ":") {
            let field = |parser: &mut Self| {
                let name = parser.name()?;
                parser.expect(":")?;
                Ok((name, parser.expression()?))
            };
            return self.until("}", field).map(Expression::Fields);
        }
        let mut is_map = None;
        let items = self.until("}", |parser| {
            let key = parser.expression()?;
            if !*is_map.get_or_insert(parser.is(0, ":")) {
                return Ok((key, Expression::Literal(Literal::Null)));
            }
            parser.expect(":")?;
            Ok((key, parser.expression()?))
        })?;
        Ok(match is_map {
            Some(true) => Expression::Map(items),
            _ => Expression::Set(items.into_iter().map(|(element, _)| element).collect()),
        })
    }

    /// An expression that names no column.
    pub fn term(&mut self) -> Result<Expression> {
        if self.is_name(0) && !self.is(1, "(") && !self.is(1, ".") {
            return Err(self.expected("a value"));
        }
        self.expression()
    }

    pub fn relation(&mut self) -> Result<Relation> {
        if self.is(0, "(") && !self.is(2, ",") && !self.is(2, ")") {
            self.deepen()?;
            let inner = self.expect("(").and_then(|()| self.relation())?;
            self.depth -= 1;
            return self.expect(")").map(|()| inner);
        }
        let left = if self.is(0, "(") {
            Expression::Tuple(self.parenthesized(|parser| parser.name().map(Expression::Column))?)
        } else if self.is_name(0) || self.is(0, "token") {
            self.accessed()?
        } else {
            return Err(self.expected("a column"));
        };
        if let Some(phrase) = ["like", "is not null"].into_iter().find(|it| self.eat(it)) {
            return Err(invalid!(
                "{} needs an index or a view, which are not supported",
                phrase.to_uppercase()
            ));
        }
        let Some((_, operator)) = OPERATORS.into_iter().find(|(phrase, _)| self.eat(phrase)) else {
            return Err(self.expected("an operator"));
        };
        let right = match operator {
            Operator::In if self.eat("(") => Expression::List(self.until(")", Self::term)?),
            Operator::In if !self.is(0, "?") && !self.is(0, ":") => {
                return Err(self.expected("'('"));
            }
            _ => self.term()?,
        };
        Ok(Relation { left, operator, right })
    }

    pub fn type_name(&mut self) -> Result<TypeName> {
        self.deepen()?;
        let name = match self.eat("set") {
            true => Name { keyspace: None, name: "set".into() },
            false => self.qualified_name().map_err(|_| self.expected("a type"))?,
        };
        let mut parameters = Vec::new();
        if self.eat("<") {
            parameters = self.separated(",", Self::type_name)?;
            self.expect(">")?;
        }
        self.depth -= 1;
        Ok(TypeName { name, parameters })
    }
}
