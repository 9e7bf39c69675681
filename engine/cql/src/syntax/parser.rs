//! The parser's state, and the small steps that every rule is made of.

use tidewell_protocol::{Error, Result};

use super::ast::{Literal, Name, Statement};
use super::lexer::{Token, is_reserved, syntax_error, tokenize};

/// How deep expressions and types may nest, which bounds the stack that any pass over them needs.
const DEPTH_MAX: usize = 64;
/// The protocol counts a request's values in 16 bits.
const MARKERS_MAX: usize = u16::MAX as usize;
const EXCERPT_CHARACTERS_MAX: usize = 40;

pub(super) struct Parser<'a> {
    text: &'a str,
    tokens: Vec<(Token, usize, usize)>,
    position: usize,
    markers: usize,
    pub depth: usize,
    is_attempting: bool,
}

/// Parses one statement.
pub fn parse(text: &str) -> Result<Statement> {
    let tokens = tokenize(text)?;
    let mut parser =
        Parser { text, tokens, position: 0, markers: 0, depth: 0, is_attempting: false };
    let statement = parser.statement()?;
    while parser.eat(";") {}
    match parser.peek(0) {
        Token::End => Ok(statement),
        _ => Err(parser.expected("the end of the statement")),
    }
}

impl Parser<'_> {
    fn statement(&mut self) -> Result<Statement> {
        if self.eat("select") {
            self.select().map(|select| Statement::Select(Box::new(select)))
        } else if self.eat("begin") {
            self.batch()
        } else if self.eat("use") {
            self.name().map(Statement::Use)
        } else if self.eat("describe") || self.eat("desc") {
            self.describe().map(Statement::Describe)
        } else if self.eat("flush") {
            Ok(Statement::Flush)
        } else if self.eat("compact") {
            Ok(Statement::Compact)
        } else if let Some(statement) = self.schema_statement()? {
            Ok(Statement::Schema(statement))
        } else {
            self.write("a statement").map(|write| Statement::Write(Box::new(write)))
        }
    }

    pub fn peek(&self, ahead: usize) -> &Token {
        self.tokens.get(self.position + ahead).map_or(&Token::End, |(token, ..)| token)
    }

    pub fn advance(&mut self) {
        self.position += 1;
    }

    /// Whether that token is this keyword or symbol.
    pub fn is(&self, ahead: usize, wanted: &str) -> bool {
        match self.peek(ahead) {
            Token::Word(word) => word == wanted,
            Token::Symbol(symbol) => *symbol == wanted,
            _ => false,
        }
    }

    /// Takes these space-separated keywords or symbols, if all of them come next.
    pub fn eat(&mut self, phrase: &str) -> bool {
        let found = phrase.split(' ').enumerate().all(|(ahead, wanted)| self.is(ahead, wanted));
        if found {
            self.position += phrase.split(' ').count();
        }
        found
    }

    pub fn expect(&mut self, phrase: &str) -> Result<()> {
        phrase.split(' ').try_for_each(|wanted| match self.eat(wanted) {
            true => Ok(()),
            false => Err(self.expected(&format!("'{}'", wanted.to_uppercase()))),
        })
    }

    pub fn error(&self, message: &str) -> Error {
        // Finding the line takes a pass over the text, and an attempt's errors are never shown.
        if self.is_attempting {
            return Error::Syntax(String::new());
        }
        let offset = self.tokens.get(self.position).map_or(self.text.len(), |(_, start, _)| *start);
        syntax_error(self.text, offset, message)
    }

    pub fn expected(&self, what: &str) -> Error {
        let found = match self.tokens.get(self.position) {
            None | Some((Token::End, ..)) => "the end of the statement".into(),
            Some((_, start, end)) => {
                let excerpt: String =
                    self.text[*start..*end].chars().take(EXCERPT_CHARACTERS_MAX).collect();
                format!("'{excerpt}'")
            }
        };
        self.error(&format!("expected {what}, but found {found}"))
    }

    /// Runs a rule, and leaves everything as it was if the rule does not match.
    pub fn attempt<T>(&mut self, rule: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let saved = (self.position, self.markers, self.depth);
        let was_attempting = std::mem::replace(&mut self.is_attempting, true);
        let matched = rule(self);
        self.is_attempting = was_attempting;
        matched.or_else(|| {
            (self.position, self.markers, self.depth) = saved;
            None
        })
    }

    pub fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > DEPTH_MAX {
            return Err(self.error(&format!("the statement nests deeper than {DEPTH_MAX}")));
        }
        Ok(())
    }

    pub fn next_marker(&mut self) -> Result<usize> {
        if self.markers == MARKERS_MAX {
            return Err(self.error(&format!("the statement has more than {MARKERS_MAX} markers")));
        }
        self.markers += 1;
        Ok(self.markers - 1)
    }

    pub fn is_name(&self, ahead: usize) -> bool {
        match self.peek(ahead) {
            Token::Word(word) => !is_reserved(word),
            token => matches!(token, Token::Quoted(_)),
        }
    }

    pub fn name(&mut self) -> Result<String> {
        match self.peek(0).clone() {
            Token::Word(name) | Token::Quoted(name) if self.is_name(0) => {
                self.advance();
                Ok(name)
            }
            _ => Err(self.expected("a name")),
        }
    }

    pub fn qualified_name(&mut self) -> Result<Name> {
        let first = self.name()?;
        Ok(match self.eat(".") {
            true => Name { keyspace: Some(first), name: self.name()? },
            false => Name { keyspace: None, name: first },
        })
    }

    pub fn string(&mut self) -> Result<String> {
        let Token::Literal(Literal::Text(text)) = self.peek(0).clone() else {
            return Err(self.expected("a string"));
        };
        self.advance();
        Ok(text)
    }

    /// One or more items.
    pub fn separated<T>(
        &mut self,
        separator: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Any number of items with commas between them, then `close`.
    pub fn until<T>(
        &mut self,
        close: &str,
        item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let items = if self.is(0, close) { Vec::new() } else { self.separated(",", item)? };
        self.expect(close)?;
        Ok(items)
    }

    /// One or more items in parentheses.
    pub fn parenthesized<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect("(")?;
        let items = self.separated(",", item)?;
        self.expect(")")?;
        Ok(items)
    }

    /// What follows a phrase, if the phrase comes next.
    pub fn clause<T>(
        &mut self,
        phrase: &str,
        rule: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        self.eat(phrase).then(|| rule(self)).transpose()
    }

    /// A column, and whether it descends.
    pub fn ordering(&mut self) -> Result<(String, bool)> {
        Ok((self.name()?, !self.eat("asc") && self.eat("desc")))
    }
}
