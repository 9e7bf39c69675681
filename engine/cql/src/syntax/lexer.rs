//! Cuts CQL text into tokens.

use tidewell_protocol::{Error, Result, require};

use super::ast::Literal;

/// Words that can be a name only in double quotes.
const RESERVED: &str = "add allow alter and apply asc authorize batch begin by columnfamily create \
    delete desc describe drop entries execute from full grant if in index infinity insert into is \
    keyspace limit materialized modify nan norecursive not null of on or order primary rename \
    revoke schema select set table to token truncate unlogged update use using view where with";

/// A token takes up to a hundred times its text while the statement is parsed.
const TOKENS_MAX: usize = 1 << 19;
/// Names are copied into plans and replies many times over.
const NAME_BYTES_MAX: usize = 1024;

const ALTERNATIVE_DURATION: &str = "P0000-00-00T00:00:00";

const SYMBOLS: [&str; 26] = [
    "<=", ">=", "!=", "+=", "-=", "..", "(", ")", "[", "]", "{", "}", "<", ">", "=", ",", ";", ".",
    ":", "?", "*", "+", "-", "/", "%", "!",
];

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Token {
    /// A keyword or an unquoted name, in lower case.
    Word(String),
    Quoted(String),
    Literal(Literal),
    Symbol(&'static str),
    End,
}

pub(super) fn is_reserved(word: &str) -> bool {
    RESERVED.split(' ').any(|reserved| reserved == word)
}

/// A name as it must be written in CQL.
pub fn quote_name(name: &str) -> String {
    let is_plain = name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
        && !is_reserved(name);
    if is_plain { name.into() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}

/// An error at a byte offset, with the line counted from 1 and the column from 0, as Cassandra does.
pub(super) fn syntax_error(text: &str, offset: usize, message: &str) -> Error {
    let before = &text[..offset];
    let column = before.rsplit('\n').next().map_or(0, |line| line.chars().count());
    Error::Syntax(format!("line {}:{column} {message}", before.matches('\n').count() + 1))
}

/// Each token with where it starts and ends. The last is always [`Token::End`].
pub(super) fn tokenize(text: &str) -> Result<Vec<(Token, usize, usize)>> {
    let (mut tokens, mut offset) = (Vec::new(), 0);
    loop {
        let rest = text[offset..].trim_start_matches([' ', '\t', '\r', '\n']);
        offset = text.len() - rest.len();
        if rest.is_empty() {
            tokens.push((Token::End, offset, offset));
            return Ok(tokens);
        }
        // Cassandra takes this for a wrong value, and not for wrong syntax.
        let is_whole = hex_digits(rest).is_none_or(|digits| digits.len() % 2 == 0);
        require!(is_whole, "a blob needs an even number of digits");
        let (token, length) = next(rest).map_err(|cause| syntax_error(text, offset, &cause))?;
        if let Some(Token::Word(name) | Token::Quoted(name)) = &token {
            require!(
                name.len() <= NAME_BYTES_MAX,
                "a name may have at most {NAME_BYTES_MAX} bytes"
            );
        }
        require!(tokens.len() < TOKENS_MAX, "a statement may have at most {TOKENS_MAX} tokens");
        tokens.extend(token.map(|token| (token, offset, offset + length)));
        offset += length;
    }
}

fn span(text: &str, accept: impl Fn(char) -> bool) -> usize {
    text.find(|it| !accept(it)).unwrap_or(text.len())
}

fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// The token at the start of `text`, or none for a comment, and its length.
pub(super) fn next(text: &str) -> std::result::Result<(Option<Token>, usize), String> {
    let literal = |literal, length| Ok((Some(Token::Literal(literal)), length));
    if text.starts_with("--") || text.starts_with("//") {
        return Ok((None, span(text, |it| it != '\n')));
    }
    if let Some(comment) = text.strip_prefix("/*") {
        return Ok((None, comment.find("*/").ok_or("the comment is never closed")? + 4));
    }
    if let Some(body) = text.strip_prefix("$$") {
        let end = body.find("$$").ok_or("the string is never closed")?;
        return literal(Literal::Text(body[..end].into()), end + 4);
    }
    if let Some(uuid) = text.get(..36).and_then(|it| uuid::Uuid::try_parse(it).ok()) {
        return literal(Literal::Uuid(uuid), 36);
    }
    if let Some(duration) = alternative_duration(text) {
        return literal(Literal::Duration(duration), ALTERNATIVE_DURATION.len());
    }
    match text.as_bytes() {
        [b'\'', ..] => {
            let (content, length) = quoted(text, '\'').ok_or("the string is never closed")?;
            literal(Literal::Text(content), length)
        }
        [b'"', ..] => match quoted(text, '"').ok_or("the name is never closed")? {
            (name, _) if name.is_empty() => Err("a name cannot be empty".into()),
            (name, length) => Ok((Some(Token::Quoted(name)), length)),
        },
        [b'0'..=b'9', ..] => number(text).and_then(|(number, length)| literal(number, length)),
        [first, ..] if first.is_ascii_alphabetic() => {
            let word = &text[..span(text, is_word_character)];
            match word.to_ascii_lowercase() {
                lower if lower == "true" || lower == "false" => {
                    literal(Literal::Boolean(lower == "true"), word.len())
                }
                _ if is_iso_duration(word) => literal(Literal::Duration(word.into()), word.len()),
                lower => Ok((Some(Token::Word(lower)), word.len())),
            }
        }
        _ => match SYMBOLS.iter().find(|symbol| text.starts_with(**symbol)) {
            Some(symbol) => Ok((Some(Token::Symbol(symbol)), symbol.len())),
            None => Err(format!("unexpected character {:?}", text.chars().next().unwrap_or(' '))),
        },
    }
}

/// Text between quotes, in which a doubled quote stands for one.
fn quoted(text: &str, quote: char) -> Option<(String, usize)> {
    let (mut content, mut rest) = (String::new(), &text[1..]);
    loop {
        let (part, after) = rest.split_once(quote)?;
        content.push_str(part);
        match after.strip_prefix(quote) {
            Some(after) => rest = after,
            None => return Some((content, text.len() - after.len())),
        }
        content.push(quote);
    }
}

/// Such as `P1Y2M` or `PT30S`.
fn is_iso_duration(word: &str) -> bool {
    let units = |part: &str, letters: &[char]| {
        let mut pieces = part.split_inclusive(letters);
        pieces.all(|piece| piece.strip_suffix(letters).is_some_and(|it| it.parse::<u64>().is_ok()))
    };
    let Some(rest) = word.strip_prefix('P').filter(|rest| rest.len() > 1) else { return false };
    let (date, time) = rest.split_once('T').unwrap_or((rest, ""));
    units(date, &['Y', 'M', 'W', 'D']) && units(time, &['H', 'M', 'S'])
}

/// ISO 8601's other form of a duration, respelled in the usual one.
fn alternative_duration(text: &str) -> Option<String> {
    let text = text.get(..ALTERNATIVE_DURATION.len())?;
    let mut pairs = text.bytes().zip(ALTERNATIVE_DURATION.bytes());
    let fits = pairs.all(|(it, form)| if form == b'0' { it.is_ascii_digit() } else { it == form });
    let numbers = text.split(['P', '-', 'T', ':']).skip(1);
    fits.then(|| numbers.zip(["y", "mo", "d", "h", "m", "s"]).flat_map(<[_; 2]>::from).collect())
}

fn hex_digits(text: &str) -> Option<&str> {
    let rest = text.strip_prefix("0x").or(text.strip_prefix("0X"))?;
    Some(&rest[..span(rest, |it| it.is_ascii_hexdigit())])
}

fn number(text: &str) -> std::result::Result<(Literal, usize), String> {
    if let Some(digits) = hex_digits(text) {
        let bytes = parse_hex(digits).ok_or("the blob is malformed")?;
        return Ok((Literal::Blob(bytes), 2 + digits.len()));
    }
    let digits = |from: usize| from + span(&text[from..], |it| it.is_ascii_digit());
    let whole = digits(0);
    let mut end = whole;
    if text[end..].starts_with('.') && !text[end..].starts_with("..") {
        end = digits(end + 1);
    }
    if let Some(exponent) = text[end..].strip_prefix(['e', 'E']) {
        let from = end + 1 + usize::from(exponent.starts_with(['+', '-']));
        if digits(from) > from {
            end = digits(from);
        }
    }
    if end > whole {
        return Ok((Literal::Float(text[..end].into()), end));
    }
    let word = &text[..span(text, |it| it.is_ascii_alphanumeric() || it == 'µ')];
    if word.len() > whole && crate::time_text::is_duration(word) {
        return Ok((Literal::Duration(word.into()), word.len()));
    }
    Ok((Literal::Integer(text[..whole].into()), whole))
}

pub(crate) fn parse_hex(digits: &str) -> Option<Vec<u8>> {
    let (pairs, []) = digits.as_bytes().as_chunks::<2>() else { return None };
    let digit = |byte: u8| char::from(byte).to_digit(16);
    pairs.iter().map(|[high, low]| Some((digit(*high)? << 4 | digit(*low)?) as u8)).collect()
}
