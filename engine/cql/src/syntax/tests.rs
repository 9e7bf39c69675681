use tidewell_protocol::Error;

use super::ast::*;
use super::parse;

fn error(text: &str) -> String {
    match parse(text) {
        Err(Error::Syntax(message)) => message,
        other => panic!("{text} gave {other:?}"),
    }
}

fn inserted(values: &str) -> Vec<Expression> {
    match parse(&format!("INSERT INTO t (a) VALUES ({values})")) {
        Ok(Statement::Write(write)) => match write.action {
            Action::Insert { values, .. } => values,
            other => panic!("{other:?}"),
        },
        other => panic!("{other:?}"),
    }
}

#[test]
fn keywords_and_names_fold_to_lower_case_unless_quoted() {
    let text =
        "sElEcT \"Temp \"\"C\"\"\", Json /* note */ FROM Ks.T -- rest\n LIMIT 5 BYPASS CACHE;";
    let Ok(Statement::Select(select)) = parse(text) else { panic!("it did not parse") };
    let columns = ["Temp \"C\"", "json"].map(|name| (Expression::Column(name.into()), None));
    assert_eq!(select.selectors, columns);
    assert_eq!(select.table, Name { keyspace: Some("ks".into()), name: "t".into() });
    assert!(select.bypass_cache && !select.json);
}

#[test]
fn literals_are_told_apart() {
    let uuid = "123e4567-e89b-12d3-a456-426614174000";
    let expected = [
        Literal::Integer("-12".into()),
        Literal::Float("1.5e-3".into()),
        Literal::Text("it's; -- text".into()),
        Literal::Text("a'b".into()),
        Literal::Blob(vec![0xca, 0xfe]),
        Literal::Uuid(uuid.parse().unwrap()),
        Literal::Duration("1h30m".into()),
        Literal::Float("-infinity".into()),
    ];
    let values =
        format!("-12, 1.5e-3, 'it''s; -- text', $$a'b$$, 0xCAFE, {uuid}, 1h30m, -Infinity");
    assert_eq!(inserted(&values), expected.map(Expression::Literal));
}

#[test]
fn markers_are_numbered_in_the_order_of_the_text() {
    let markers = [Expression::Marker(0, None), Expression::Marker(1, Some("b".into()))];
    assert_eq!(inserted("?, :b"), markers);
}

#[test]
fn a_syntax_error_gives_line_and_column() {
    assert_eq!(error("SELECT a\n  FORM t"), "line 2:2 expected 'FROM', but found 'FORM'");
    assert_eq!(error("SELECT 'é"), "line 1:7 the string is never closed");
    assert_eq!(error("USE a b"), "line 1:6 expected the end of the statement, but found 'b'");
}

#[test]
fn deep_nesting_is_refused_before_it_fills_the_stack() {
    for opening in ["(", "[", "{", "f(", "1+", "(int)", "a."] {
        let text = format!("SELECT {} FROM t", opening.repeat(5000));
        assert!(error(&text).contains("nests deeper than 64"), "{opening}");
    }
}

#[test]
fn a_statement_cut_anywhere_never_panics() {
    let text = "BEGIN BATCH UPDATE k.t USING TTL 5 SET m['é'] = {1: (2.5e1, 0x00)} WHERE (a, b) IN ? APPLY BATCH";
    assert!(parse(text).is_ok());
    for (end, _) in text.char_indices() {
        assert!(parse(&text[..end]).is_err());
    }
}
