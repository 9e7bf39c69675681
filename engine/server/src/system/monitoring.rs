//! The metrics, the advisor and the health of storage, for clients that speak only CQL.

use super::Row;
use crate::engine::Engine;
use crate::metrics::exposition;

pub(super) fn metrics(engine: &Engine) -> Vec<Row> {
    vec![vec![("format", "prometheus".into()), ("body", exposition(engine).into())]]
}

pub(super) fn advisor(engine: &Engine) -> Vec<Row> {
    let rows = engine.advisor.findings().map(|finding| {
        let mut row = vec![
            ("finding", finding.name.into()),
            ("statements", finding.count().to_be_bytes().into()),
            ("advice", finding.advice.into()),
        ];
        row.extend(finding.sample().map(|sample| ("sample", sample.into())));
        row
    });
    rows.into()
}

pub(super) fn health(engine: &Engine) -> Vec<Row> {
    let troubles = engine.storage.troubles().into_iter();
    troubles.map(|(kind, detail)| vec![("name", kind.into()), ("detail", detail.into())]).collect()
}
