//! What statements say, before names are looked up.
#![allow(missing_docs, reason = "the fields are the clauses of CQL's grammar, by their own names")]

use tidewell_protocol::request::BatchKind;

#[derive(Debug, Clone, PartialEq)]
pub enum Statement {
    Use(String),
    Select(Box<Select>),
    Write(Box<Write>),
    Batch { kind: BatchKind, using: Using, writes: Vec<Write> },
    Schema(SchemaStatement),
    Describe(Describe),
    Flush,
    Compact,
}

/// A table or type, perhaps with its keyspace.
#[derive(Debug, Clone, PartialEq)]
pub struct Name {
    pub keyspace: Option<String>,
    pub name: String,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Literal {
    Null,
    Boolean(bool),
    Integer(String),
    Float(String),
    Text(String),
    Blob(Vec<u8>),
    Uuid(uuid::Uuid),
    Duration(String),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Expression {
    Literal(Literal),
    /// Its position among the statement's markers, and its name.
    Marker(usize, Option<String>),
    Column(String),
    List(Vec<Self>),
    /// Also `{}`, which may turn out to be a map.
    Set(Vec<Self>),
    Map(Vec<(Self, Self)>),
    Tuple(Vec<Self>),
    Fields(Vec<(String, Self)>),
    /// A function, or an arithmetic operator under its sign. `count(*)` has no arguments.
    Call(String, Vec<Self>),
    /// `(type) value`
    Hint(TypeName, Box<Self>),
    Cast(Box<Self>, TypeName),
    Field(Box<Self>, String),
    Element(Box<Self>, Box<Self>),
    /// `collection[from..to]`
    Range(Box<Self>, Option<Box<Self>>, Option<Box<Self>>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct TypeName {
    pub name: Name,
    pub parameters: Vec<Self>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// The right side is a list, or a marker for one.
    In,
    Contains,
    ContainsKey,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Relation {
    /// A column, one of its elements or fields, a tuple of columns, or `token(…)`.
    pub left: Expression,
    pub operator: Operator,
    pub right: Expression,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Select {
    pub json: bool,
    pub distinct: bool,
    pub packed: bool,
    /// Each with its alias; none for `*`.
    pub selectors: Vec<(Expression, Option<String>)>,
    pub table: Name,
    pub relations: Vec<Relation>,
    pub group_by: Vec<Expression>,
    pub summarize: Option<Summarize>,
    /// Each column, and whether it descends.
    pub order_by: Vec<(String, bool)>,
    pub per_partition_limit: Option<Expression>,
    pub limit: Option<Expression>,
    pub allow_filtering: bool,
    pub bypass_cache: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Summarize {
    pub column: String,
    pub width: Expression,
    pub origin: Expression,
}

#[derive(Debug, Clone, PartialEq, Default)]
pub struct Using {
    pub ttl: Option<Expression>,
    pub timestamp: Option<Expression>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Write {
    pub table: Name,
    pub action: Action,
    pub using: Using,
    pub relations: Vec<Relation>,
    pub condition: Option<Condition>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    Insert {
        columns: Vec<String>,
        values: Vec<Expression>,
    },
    InsertJson {
        json: Expression,
        default_unset: bool,
    },
    InsertPacked {
        columns: Vec<String>,
        frame: Expression,
    },
    /// Each target, which is a column, an element or a field, with its new value.
    Update(Vec<(Expression, Expression)>),
    /// The targets; none for whole rows.
    Delete(Vec<Expression>),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Condition {
    Exists,
    NotExists,
    Columns(Vec<Relation>),
}

pub type Options = Vec<(String, Expression)>;

#[derive(Debug, Clone, PartialEq)]
pub struct SchemaStatement {
    /// For a keyspace, `name` is its name.
    pub target: Name,
    /// Whether `IF EXISTS` or `IF NOT EXISTS` was given.
    pub lenient: bool,
    pub action: SchemaAction,
}

#[derive(Debug, Clone, PartialEq)]
pub enum SchemaAction {
    CreateKeyspace(Options),
    AlterKeyspace(Options),
    DropKeyspace,
    CreateTable(CreateTable),
    AlterTable(Alteration),
    DropTable,
    Truncate,
    CreateType(Vec<ColumnDeclaration>),
    CreateEnum(Vec<String>),
    AlterType(Alteration),
    DropType,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ColumnDeclaration {
    pub name: String,
    pub type_name: TypeName,
    pub is_static: bool,
}

#[derive(Debug, Clone, PartialEq, Default)]
pub struct CreateTable {
    pub columns: Vec<ColumnDeclaration>,
    /// Each PRIMARY KEY that was given: its partition key, then its clustering columns.
    pub primary_keys: Vec<(Vec<String>, Vec<String>)>,
    pub clustering_order: Vec<(String, bool)>,
    pub options: Options,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Alteration {
    Add { columns: Vec<ColumnDeclaration>, lenient: bool },
    AddValue { label: String, lenient: bool },
    Drop { columns: Vec<String>, lenient: bool },
    Rename { pairs: Vec<(String, String)>, lenient: bool },
    With(Options),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Describe {
    Cluster,
    Schema {
        full: bool,
    },
    /// The names of all keyspaces, tables, types, functions or aggregates.
    List(&'static str),
    Keyspace {
        name: Option<String>,
        only: bool,
    },
    Table(Name),
    Type(Name),
    /// A keyspace or a table, whichever has the name.
    Any(Name),
}

impl Expression {
    /// Its position among the statement's markers, if it is one.
    pub(crate) fn marker(&self) -> Option<usize> {
        if let Self::Marker(at, _) = self { Some(*at) } else { None }
    }
}
