//! The schema, digested into what a call has to copy.

use std::collections::HashMap;

use once_cell::race::OnceBox;
use ze_tracing::rt::{self, Api, Visitor};
use zetrace_format::schema::{BUILT_IN, ChainId, Extent, Field, Function, Schema, Shape, TypeId, When};

pub(crate) struct Plans {
    pub schema: Schema,
    /// By the layer's index.
    functions: Vec<Option<FunctionPlan>>,
    /// For each type, the pointers in a value of it.
    links: Vec<Vec<Link>>,
}

pub(crate) struct FunctionPlan {
    /// Its place in the schema.
    pub number: u16,
    /// Of each argument.
    pub sizes: Vec<usize>,
    pub inputs: Vec<Link>,
    pub outputs: Vec<Link>,
    pub returns_status: bool,
}

/// A pointer to follow. Offsets count from the start of the arguments or of the value that holds it.
#[derive(Clone, Copy)]
pub(crate) struct Link {
    pub offset: usize,
    pub when: When,
    pub target: Pointee,
}

#[derive(Clone, Copy)]
pub(crate) enum Pointee {
    /// One small value with no pointer in it: the common case, which has a short path.
    Plain {
        size: usize,
    },
    Text,
    Chain(ChainId),
    Values {
        ty: TypeId,
        size: usize,
        count: Count,
    },
}

#[derive(Clone, Copy)]
pub(crate) enum Count {
    Fixed(u32),
    At { offset: usize, size: usize },
    Behind { offset: usize },
}

impl Plans {
    /// Made once, and inherited by forked children. Not a `OnceLock`, which a fork could find locked.
    pub fn get() -> Option<&'static Self> {
        static PLANS: OnceBox<Plans> = OnceBox::new();
        PLANS
            .get_or_try_init(|| Schema::parse(BUILT_IN.as_bytes()).map(|schema| Box::new(Self::new(schema))))
            .ok()
    }

    fn new(schema: Schema) -> Self {
        let numbers =
            (0..).zip(&schema.functions).map(|(number, function)| (function.name.as_bytes(), number));
        let mut planner = Planner { schema: &schema, numbers: numbers.collect(), functions: Vec::new() };
        ze_tracing::Api::visit(&mut planner);
        let links = schema.types().map(|ty| links_in(&schema, ty)).collect();
        Self { functions: planner.functions, links, schema }
    }

    #[inline(always)]
    pub fn function(&self, index: usize) -> Option<&FunctionPlan> {
        self.functions.get(index)?.as_ref()
    }

    #[inline(always)]
    pub fn links(&self, ty: TypeId) -> &[Link] {
        &self.links[ty.index()]
    }
}

struct Planner<'a> {
    schema: &'a Schema,
    numbers: HashMap<&'a [u8], u16>,
    functions: Vec<Option<FunctionPlan>>,
}

impl Planner<'_> {
    fn plan(&mut self, index: usize, name: &[u8]) {
        let Some(&number) = self.numbers.get(name) else { return };
        let Function { params, returns, .. } = &self.schema.functions[usize::from(number)];
        let mut links: Vec<_> =
            params.iter().filter_map(|param| link(self.schema, param, params, 0)).collect();
        // A count is recorded before the array that it measures.
        links.sort_by_key(|link| matches!(link.target, Pointee::Values { count: Count::Behind { .. }, .. }));
        let all_but = |other| links.iter().filter(|link| link.when != other).copied().collect();
        self.functions.resize_with(self.functions.len().max(index + 1), || None);
        self.functions[index] = Some(FunctionPlan {
            number,
            sizes: params.iter().map(|param| self.schema[param.ty].size as usize).collect(),
            inputs: all_but(When::After),
            outputs: all_but(When::Before),
            returns_status: matches!(self.schema[*returns].is, Shape::Status(_)),
        });
    }
}

impl Visitor for Planner<'_> {
    fn visit<F: rt::Function>(&mut self) {
        self.plan(F::INDEX, F::NAME.to_bytes());
    }
}

fn links_in(schema: &Schema, ty: TypeId) -> Vec<Link> {
    fn collect(schema: &Schema, ty: TypeId, base: usize, links: &mut Vec<Link>) {
        let Shape::Struct(members) = &schema[ty].is else { return };
        for member in members {
            links.extend(link(schema, member, members, base));
            collect(schema, member.ty, base + member.offset as usize, links);
        }
    }
    let mut links = Vec::new();
    match schema.pointee(ty).map(|target| &schema[target].is) {
        // An array of strings, or a string that is handed back.
        Some(Shape::Char) if schema[ty].is_const() => {
            links.push(Link { offset: 0, when: When::Both, target: Pointee::Text });
        }
        _ => collect(schema, ty, 0, &mut links),
    }
    links
}

/// `base` is the offset of the struct that `field` and its `siblings` are in.
fn link(schema: &Schema, field: &Field, siblings: &[Field], base: usize) -> Option<Link> {
    let (when, extent) = field.read?;
    let ty = schema.pointee(field.ty)?;
    let offset = |field: &Field| base + field.offset as usize;
    let values = |count| Pointee::Values { ty, size: schema[ty].size as usize, count };
    let target = match extent {
        Extent::Text => Pointee::Text,
        Extent::Chain(chain) => Pointee::Chain(chain),
        Extent::One if is_plain(schema, ty) => Pointee::Plain { size: schema[ty].size as usize },
        Extent::One => values(Count::Fixed(1)),
        Extent::Fixed(count) => values(Count::Fixed(count)),
        Extent::Count(place) => {
            let sibling = &siblings[place];
            values(Count::At { offset: offset(sibling), size: schema[sibling.ty].size as usize })
        }
        Extent::CountBehind(place) => values(Count::Behind { offset: offset(&siblings[place]) }),
    };
    Some(Link { offset: offset(field), when, target })
}

fn is_plain(schema: &Schema, ty: TypeId) -> bool {
    schema[ty].size <= 64
        && match &schema[ty].is {
            Shape::Struct(members) => members.iter().all(|member| is_plain(schema, member.ty)),
            shape => !matches!(shape, Shape::Pointer(_)),
        }
}
