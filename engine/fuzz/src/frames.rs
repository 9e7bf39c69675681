//! Well-formed requests for the fuzzer to start from. They name a prepared statement by one byte,
//! its place in the fixture, since no mutation would find a real id.

use tidewell_cql::Prepared;
use tidewell_protocol::DataType;
use tidewell_protocol::value::{collection, duration_bytes, map};
use tidewell_protocol::wire::Put;

use crate::fixture;

const STARTUP: u8 = 0x01;
const OPTIONS: u8 = 0x05;
const QUERY: u8 = 0x07;
const PREPARE: u8 = 0x09;
const EXECUTE: u8 = 0x0a;
const REGISTER: u8 = 0x0b;
const BATCH: u8 = 0x0d;
const CONSISTENCY_ONE: [u8; 2] = [0, 1];
const HAS_VALUES: u8 = 0x01;
const HAS_PAGE_SIZE: u8 = 0x04;
const HAS_PAGING_STATE: u8 = 0x08;
const PACKED_LAYOUTS: u8 = 5;
/// The fixture's first statements put a row into each of its tables.
pub const FILLING_STATEMENTS: usize = 4;

fn frame(opcode: u8, write: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut out = vec![4, 0, 0, 1, opcode];
    out.put_sized(write);
    out
}

/// A valid value; another `number` gives another one.
fn sample(data_type: &DataType, number: u8) -> Vec<u8> {
    let pair = |part: &DataType| [sample(part, 1), sample(part, number + 1)];
    match data_type {
        DataType::List(element) | DataType::Set(element) => collection(pair(element)),
        DataType::Map(key, value) => map(pair(key).into_iter().zip(pair(value))),
        DataType::Tuple(_) | DataType::User(_) => {
            collection(data_type.parts().into_iter().map(|it| sample(it, number))).split_off(4)
        }
        DataType::Duration => duration_bytes([0, number.into(), 0]),
        DataType::Decimal => vec![0, 0, 0, 2, number],
        DataType::Inet => vec![10, 0, 0, number],
        DataType::Timeuuid => vec![0x10 + number; 16],
        DataType::Enum(_) => vec![b'a' + number % 2],
        _ => match data_type.width() {
            Some(width) => [vec![0; width - 1], vec![number]].concat(),
            None => vec![b'a' + number],
        },
    }
}

/// Two rows, as docs/packed.md lays them out.
fn packed(types: &[DataType], layout: u8) -> Vec<u8> {
    let numbers = |all: &[usize]| all.iter().flat_map(|it| (*it as u32).to_le_bytes()).collect();
    let mut parts: Vec<Vec<u8>> = vec![numbers(&[1 | types.len() << 16, 2])];
    for data_type in types {
        let count = usize::from(layout.min(2));
        let mut values: Vec<_> = (1..=count as u8).map(|it| sample(data_type, it)).collect();
        parts.push(numbers(&[layout.into(), count]));
        parts.push(match layout {
            3 => numbers(&[0, 1]),
            4 => vec![1, 0],
            _ => Vec::new(),
        });
        match data_type.width() {
            Some(..=8) => values.iter_mut().for_each(|value| value.reverse()),
            Some(_) => {}
            None => {
                let ends: Vec<_> = (1..=count).map(|it| values[..it].concat().len()).collect();
                parts.push(numbers(&ends));
            }
        }
        parts.push(values.concat());
    }
    parts.iter_mut().for_each(|part| part.resize(part.len().next_multiple_of(8), 0));
    parts.concat()
}

/// The types of the columns that an `INSERT … PACKED` lists.
fn packed_types(text: &str) -> Option<Vec<DataType>> {
    let (head, _) = text.split_once(") PACKED")?;
    let (table, names) = head.strip_prefix("INSERT INTO ")?.split_once(" (")?;
    let select = prepare(&format!("SELECT {names} FROM {table}"));
    Some(select.signature.columns.iter().map(|it| it.data_type.clone()).collect())
}

fn prepare(text: &str) -> Prepared {
    Prepared::new(text, &fixture::schema(), Some(fixture::KEYSPACE)).expect(text)
}

fn put_values(text: &str, number: u8, out: &mut Vec<u8>) {
    // The fixture's schema lacks the system tables, whose statements have no markers.
    let markers = if text.contains('?') { prepare(text).signature.markers } else { Vec::new() };
    let mut values: Vec<_> = markers.iter().map(|it| sample(&it.data_type, number)).collect();
    if let Some(types) = packed_types(text) {
        values[0] = packed(&types, number % PACKED_LAYOUTS);
    } else if text.ends_with("JSON ?;") {
        values[0] = br#"{"p":"b","c":1,"s":[1.5],"m":{"a":[1]},"u":{"x":1},"tu":[1,"a",2]}"#.into();
    }
    out.put_short(values.len());
    values.iter().for_each(|value| out.put_bytes(Some(value)));
}

/// A QUERY without values.
pub fn query(text: &str) -> Vec<u8> {
    frame(QUERY, |out| {
        out.put_bytes(Some(text.as_bytes()));
        out.extend(CONSISTENCY_ONE.into_iter().chain([0]));
    })
}

/// A STARTUP.
pub fn startup() -> Vec<u8> {
    frame(STARTUP, |out| {
        out.put_short(1);
        ["CQL_VERSION", "3.0.0"].iter().for_each(|it| out.put_string(it));
    })
}

/// An EXECUTE of one of the fixture's statements, with sample values and pages of one row.
pub fn execute(place: usize, number: u8, paging_state: Option<&[u8]>) -> Vec<u8> {
    let text = fixture::statements().nth(place).expect("a statement of the fixture");
    let page_rows = if text.contains("IN ? ORDER BY c") { 0 } else { 1 };
    frame(EXECUTE, |out| {
        out.put_short_bytes(&[place as u8]);
        out.extend(CONSISTENCY_ONE);
        out.push(HAS_VALUES | HAS_PAGE_SIZE | HAS_PAGING_STATE);
        put_values(text, number, out);
        out.put_int(page_rows);
        out.put_bytes(paging_state);
    })
}

fn batch(places: std::ops::Range<usize>) -> Vec<u8> {
    frame(BATCH, |out| {
        out.push(1);
        out.put_short(places.len());
        for (place, text) in fixture::statements().enumerate().take(places.end).skip(places.start) {
            out.push(1);
            out.put_short_bytes(&[place as u8]);
            put_values(text, 1, out);
        }
        out.extend(CONSISTENCY_ONE.into_iter().chain([0]));
    })
}

/// Every kind of request, and each statement alone and after the writes that give it rows.
pub fn seeds() -> Vec<Vec<u8>> {
    let register = frame(REGISTER, |out| {
        out.put_short(1);
        out.put_string("SCHEMA_CHANGE");
    });
    let mut seeds = vec![startup(), frame(OPTIONS, |_| {}), register];
    for (place, text) in fixture::statements().enumerate() {
        seeds.push(frame(PREPARE, |out| out.put_bytes(Some(text.as_bytes()))));
        seeds.push(batch(place.saturating_sub(1)..place + 1));
        seeds.extend((1..=PACKED_LAYOUTS).map(|number| execute(place, number, None)));
        let after = |write| [execute(write, 1, None), execute(place, 1, None)].concat();
        seeds.extend((0..FILLING_STATEMENTS).map(after));
    }
    seeds
}
