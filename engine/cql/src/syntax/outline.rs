//! A statement without its data, which is safe to show to someone who may not see the rows.

use super::lexer::{Token, next};

const ELLIPSIS: &str = "...";

/// The text on one line, with `?` for each constant and without comments, cut to `bytes_max`. It
/// also ends where the text stops making sense, since the rest could be part of a constant.
pub fn outline(text: &str, bytes_max: usize) -> String {
    let (mut outline, mut rest, mut is_spaced) = (String::new(), text.trim(), false);
    while !rest.is_empty() {
        let Ok((token, length)) = next(rest) else { break };
        let shown = match token {
            None => "",
            Some(Token::Literal(_)) => "?",
            Some(_) => &rest[..length],
        };
        let gap = if is_spaced && !shown.is_empty() && !outline.is_empty() { " " } else { "" };
        if outline.len() + gap.len() + shown.len() + ELLIPSIS.len() > bytes_max {
            break;
        }
        outline.extend([gap, shown]);
        let after = rest[length..].trim_start();
        is_spaced = token.is_none() || after.len() < rest.len() - length;
        rest = after;
    }
    if rest.is_empty() { outline } else { outline + ELLIPSIS }
}

#[cfg(test)]
mod tests {
    use super::outline;

    #[test]
    fn constants_and_comments_are_left_out() {
        let text = "INSERT/* pin 1234 */INTO \"My\".t (a, b)\n  VALUES ('it''s', $$x$$, 1.5e3, \
                    0xcafe, true, 1h30m, a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11, :name, ?) -- end";
        assert_eq!(
            outline(text, 200),
            "INSERT INTO \"My\".t (a, b) VALUES (?, ?, ?, ?, ?, ?, ?, :name, ?)"
        );
    }

    #[test]
    fn it_is_cut_between_tokens_and_before_a_string_that_never_ends() {
        assert_eq!(outline("SELECT first, \"größe\" FROM t", 20), "SELECT first,...");
        assert_eq!(outline("UPDATE t SET a = 'secret", 200), "UPDATE t SET a =...");
    }
}
