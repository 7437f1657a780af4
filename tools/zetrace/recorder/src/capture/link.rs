//! The pointers that a schema says to follow, and how much lies behind each.

use zetrace_format::schema::{ChainId, Extent, Field, Qualifier, Schema, Shape, TypeId, When};

/// Where an integer is. Offsets count from the start of the arguments, or of the value that holds it.
#[derive(Clone, Copy)]
pub struct Number {
    pub offset: usize,
    pub size: usize,
    pub is_signed: bool,
}

/// A pointer to follow.
#[derive(Clone, Copy)]
pub struct Link {
    pub offset: usize,
    pub when: When,
    pub target: Pointee,
    /// For a union's member: the selector, and its value while the member is in use.
    pub tag: Option<(Number, u64)>,
}

#[derive(Clone, Copy)]
pub enum Pointee {
    /// One small value with no pointer in it.
    Plain {
        size: usize,
    },
    Text {
        length: Option<Number>,
        most: usize,
    },
    Chain(ChainId),
    Pairs {
        size: usize,
    },
    Values(Values),
}

#[derive(Clone, Copy)]
pub struct Values {
    pub ty: TypeId,
    pub size: usize,
    pub count: Count,
    /// No more than this many are kept.
    pub most: usize,
    /// The offset of the pointer to the number that the call has filled.
    pub filled: Option<usize>,
    /// For texts: the offset of the pointer to their lengths, and the size of one of those.
    pub lengths: Option<(usize, usize)>,
}

#[derive(Clone, Copy)]
pub enum Count {
    Fixed(u32),
    At(Number),
    Behind { offset: usize },
}

pub const LONGEST_ARRAY: usize = 64;
pub const LONGEST_TEXT: usize = 1024;

pub fn links_in(schema: &Schema, ty: TypeId) -> Vec<Link> {
    fn collect(schema: &Schema, ty: TypeId, base: usize, links: &mut Vec<Link>) {
        let Shape::Struct(members) = &schema[ty].is else { return };
        let fields = Fields { schema, all: members, base };
        for member in members {
            links.extend(fields.link(member));
            links.extend(fields.links_in_union(member));
            collect(schema, member.ty, fields.offset(member), links);
        }
    }
    let mut links = Vec::new();
    match schema.pointee(ty).map(|target| &schema[target].is) {
        // An array of strings, or a string that is handed back.
        Some(Shape::Char) if schema[ty].is_const() => links.push(Link::TEXT),
        _ => collect(schema, ty, 0, &mut links),
    }
    links
}

impl Link {
    /// The value itself points to text.
    pub const TEXT: Self = Self {
        offset: 0,
        when: When::Both,
        target: Pointee::Text { length: None, most: LONGEST_TEXT },
        tag: None,
    };
}

/// The parameters of a function, or the members of a struct that starts at `base`.
pub struct Fields<'a> {
    pub schema: &'a Schema,
    pub all: &'a [Field],
    pub base: usize,
}

impl Fields<'_> {
    fn offset(&self, field: &Field) -> usize {
        self.base + field.offset as usize
    }

    fn number(&self, place: usize) -> Option<Number> {
        let field = self.all.get(place)?;
        let ty = &self.schema[field.ty];
        Some(Number {
            offset: self.offset(field),
            size: ty.size as usize,
            is_signed: matches!(ty.is, Shape::Signed),
        })
    }

    /// A pointer to `void` leads to bytes.
    fn values(&self, ty: TypeId, count: Count) -> Values {
        let most = if matches!(self.schema[ty].is, Shape::Char) { LONGEST_TEXT } else { LONGEST_ARRAY };
        Values { ty, size: self.schema[ty].size.max(1) as usize, count, most, filled: None, lengths: None }
    }

    pub fn link(&self, field: &Field) -> Option<Link> {
        let (when, extent) = field.read?;
        let ty = self.schema.pointee(field.ty)?;
        let size = self.schema[ty].size as usize;
        let values = |count| Pointee::Values(self.values(ty, count));
        let mut target = match extent {
            Extent::Text => Pointee::Text { length: None, most: LONGEST_TEXT },
            Extent::Chain(chain) => Pointee::Chain(chain),
            Extent::One if field.qualifiers.contains(&Qualifier::Pairs) => Pointee::Pairs { size },
            Extent::One if is_plain(self.schema, ty) => Pointee::Plain { size },
            Extent::One => values(Count::Fixed(1)),
            Extent::Fixed(count) => values(Count::Fixed(count)),
            Extent::Count(place) => values(Count::At(self.number(place)?)),
            Extent::CountBehind(place) => values(Count::Behind { offset: self.offset(&self.all[place]) }),
        };
        for qualifier in &field.qualifiers {
            match (*qualifier, &mut target) {
                (Qualifier::Length(place), Pointee::Text { length, .. }) => *length = self.number(place),
                (Qualifier::Filled(place), Pointee::Values(values)) => {
                    values.filled = Some(self.offset(&self.all[place]));
                }
                (Qualifier::Lengths(place), Pointee::Values(values)) => {
                    let length = self.schema.pointee(self.all[place].ty)?;
                    values.lengths = Some((self.offset(&self.all[place]), self.schema[length].size as usize));
                }
                (Qualifier::Answers(_), Pointee::Values(values)) => values.most = LONGEST_TEXT,
                _ => {}
            }
        }
        Some(Link { offset: self.offset(field), when, target, tag: None })
    }

    fn links_in_union(&self, union: &Field) -> Vec<Link> {
        let mut links = Vec::new();
        let (Shape::Union(members), [Qualifier::Selector(selector)]) =
            (&self.schema[union.ty].is, &union.qualifiers[..])
        else {
            return links;
        };
        for member in members {
            if let [Qualifier::Tag(tag), Qualifier::SizeOutside(size)] = member.qualifiers[..]
                && let (Some(selector), Some(size)) = (self.number(*selector), self.number(size))
                && let Some(ty) = self.schema.pointee(member.ty)
            {
                let target = Pointee::Values(self.values(ty, Count::At(size)));
                links.push(Link {
                    offset: self.offset(union),
                    when: When::Before,
                    target,
                    tag: Some((selector, tag)),
                });
            }
        }
        links
    }
}

fn is_plain(schema: &Schema, ty: TypeId) -> bool {
    schema[ty].size <= 64
        && match &schema[ty].is {
            Shape::Struct(members) | Shape::Union(members) => {
                members.iter().all(|member| is_plain(schema, member.ty))
            }
            shape => !matches!(shape, Shape::Pointer(_)),
        }
}
