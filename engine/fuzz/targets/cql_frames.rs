//! An input is a run of frames, each decoded and carried out by a whole engine on a disk in memory.
//! Every request must get a reply, and none may be a server error.
//!
//! Starting an engine costs as much as hundreds of requests, so one serves several inputs. A find
//! that does not replay alone needs the rows of those before it; the panic still names the place.
#![no_main]

use std::cell::RefCell;
use std::sync::Arc;

use libfuzzer_sys::fuzz_target;
use tidewell_engine::{Engine, Identity, Session};
use tidewell_fuzz::{fixture, frames, sow};
use tidewell_protocol::Error;
use tidewell_protocol::frame::{HEADER_BYTES, Header};
use tidewell_protocol::request::{Request, Source};
use tidewell_protocol::response::Response;
use tidewell_storage::disk::MemoryDisk;
use tidewell_storage::{Options, SystemClock};

const INPUTS_PER_ENGINE: usize = 300;

struct Rig {
    session: Session,
    ids: Vec<[u8; 16]>,
    inputs_left: usize,
    runtime: tokio::runtime::Runtime,
}

impl Rig {
    fn new() -> Self {
        let options = Options { shards: 2, segment_bytes: 64 << 10, ..Options::default() };
        let identity = Identity { address: ([127, 0, 0, 1], 9042).into(), datacenter: "dc".into() };
        let disk = Arc::new(MemoryDisk::default());
        let engine =
            Engine::open(disk, Arc::new(SystemClock), &options, identity).expect("a start");
        let runtime = tokio::runtime::Builder::new_current_thread().build().expect("a runtime");
        let session = Session::new(engine);
        let mut rig = Self { session, ids: Vec::new(), inputs_left: INPUTS_PER_ENGINE, runtime };
        rig.feed(&frames::startup());
        for text in fixture::definitions().chain(["USE k"]) {
            rig.feed(&frames::query(text));
        }
        for text in fixture::statements() {
            let Response::Prepared(id, _) = rig.answer(Request::Prepare(text)) else {
                panic!("{text} cannot be prepared");
            };
            rig.ids.push(id);
        }
        for place in 0..frames::FILLING_STATEMENTS {
            (1..3).for_each(|number| drop(rig.feed(&frames::execute(place, number, None))));
        }
        rig
    }

    fn answer(&mut self, request: Request<'_>) -> Response {
        let (reply, replied) = tokio::sync::oneshot::channel();
        let _inside = self.runtime.enter();
        self.session.answer(request, move |response| drop(reply.send(response)));
        let response = self.runtime.block_on(replied).expect("every request gets a reply");
        assert!(!matches!(response, Response::Error(Error::Server(_))), "{response:?}");
        response.encode(0);
        response
    }

    /// Returns the last reply. A frame that claims more bytes than are left takes the rest.
    fn feed(&mut self, mut bytes: &[u8]) -> Option<Response> {
        let (ids, mut last) = (self.ids.clone(), None);
        while let Some((header, rest)) = bytes.split_first_chunk::<HEADER_BYTES>() {
            let header = Header::parse(*header);
            header.check().ok()?;
            let body;
            (body, bytes) = rest.split_at(header.length.min(rest.len()));
            let Ok(mut request) = Request::decode(&header, body) else { continue };
            let sources = match &mut request {
                Request::Run(source, _) => vec![source],
                Request::Batch(_, all, _) => all.iter_mut().map(|(source, _)| source).collect(),
                _ => Vec::new(),
            };
            for source in sources {
                if let Source::Prepared([place]) = source {
                    *source = Source::Prepared(&ids[usize::from(*place) % ids.len()]);
                }
            }
            let response = self.answer(request);
            if matches!(response, Response::SchemaChanged(_) | Response::Keyspace(_))
                && !ids.is_empty()
            {
                self.inputs_left = 0;
            }
            last = Some(response);
        }
        last
    }

    /// Each statement's second page, for those that have one.
    fn resumed_reads(&mut self) -> Vec<Vec<u8>> {
        let second_page = |place| match self.feed(&frames::execute(place, 1, None))? {
            Response::Rows(page) => Some(frames::execute(place, 1, Some(&page.paging_state?))),
            _ => None,
        };
        let reads = fixture::statements().enumerate().filter(|(_, it)| it.starts_with("SELECT"));
        reads.map(|(place, _)| place).filter_map(second_page).collect()
    }
}

thread_local!(static RIG: RefCell<Rig> = RefCell::new(Rig::new()));

fuzz_target!(
    init: sow(frames::seeds().into_iter().chain(RIG.with_borrow_mut(Rig::resumed_reads))),
    |bytes: &[u8]| RIG.with_borrow_mut(|rig| {
        if rig.inputs_left == 0 {
            *rig = Rig::new();
        }
        rig.inputs_left -= 1;
        rig.feed(bytes);
    })
);
