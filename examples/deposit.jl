# Deposits an array of 3-vectors from Julia. Usage: julia deposit.jl [path to libsilt.so]
const libsilt = get(ARGS, 1, "libsilt")

# The structs of silt.h, member for member. Its enums are Cint.
Base.@kwdef struct SiltArray
    data::Ptr{Cvoid} = C_NULL
    type::Cint = 0 # SILT_FLOAT32
    components::Cint = 0
    strides::NTuple{3,Int64} = (0, 0, 0)
    component_stride::Int64 = 0
    separate::Ptr{Cvoid} = C_NULL
end

Base.@kwdef struct Particles
    size::Csize_t = sizeof(Particles)
    count::Int64
    positions::SiltArray
    indices::SiltArray = SiltArray()
    values::SiltArray
    weights::SiltArray = SiltArray()
    mask::Ptr{UInt8} = C_NULL
end

Base.@kwdef struct Axis
    cells::Int64
    lower::Float64
    upper::Float64
    boundary::Cint = 1 # SILT_PERIODIC
    centering::Cint = 0 # SILT_NODE
end

Base.@kwdef struct Grid
    size::Csize_t = sizeof(Grid)
    dimensions::Cint = 3
    shape::Cint = 0 # SILT_LINEAR
    axes::NTuple{3,Axis}
    es_width::Cint = 0
    es_beta::Float64 = 0
end

Base.@kwdef struct Report
    size::Csize_t = sizeof(Report)
    backend::Cint = 0
    used::Int64 = 0
    outside::Int64 = 0
    invalid::Int64 = 0
    unselected::Int64 = 0
    first_invalid::Int64 = 0
    message::NTuple{256,UInt8} = ntuple(_ -> 0x00, 256)
end

const Vec3 = NTuple{3,Float32}

# Julia's strides count whole vectors and Silt's count their components.
vectors(array::Array{Vec3}) = SiltArray(
    data = pointer(array),
    components = 3,
    strides = ntuple(d -> d <= ndims(array) ? 3 * stride(array, d) : 0, 3),
)

# `field` spans a periodic box from the origin to `upper`.
function deposit!(field::Array{Vec3,3}, upper, positions::Vector{Vec3}, values::Vector{Vec3})
    length(positions) == length(values) || throw(DimensionMismatch("one value a position"))
    grid = Grid(axes = ntuple(d -> Axis(cells = size(field, d), lower = 0, upper = upper[d]), 3))
    report = Ref(Report())
    status = GC.@preserve field positions values begin
        particles = Particles(
            count = length(positions), positions = vectors(positions), values = vectors(values))
        ccall((:silt_deposit, libsilt), Cint,
              (Ref{Grid}, Ref{Particles}, Ref{SiltArray}, Ptr{Cvoid}, Ref{Report}),
              grid, particles, vectors(field), C_NULL, report)
    end
    status == 0 || error(String(collect(Iterators.takewhile(!iszero, report[].message))))
    return report[]
end

field = Array{Vec3}(undef, 4, 5, 6)
positions = Vec3[(1, 2, 3), (1.5, 2, 3)]
currents = Vec3[(1, 0, -1), (4, 2, 0)]
report = deposit!(field, (4, 5, 6), positions, currents)

# The node at (1, 2, 3) is field[2, 3, 4]; the second particle is shared with the next along x.
@assert report.used == 2 && field[2, 3, 4] == (3, 1, -1) && field[3, 3, 4] == (2, 1, 0)
println("field[2, 3, 4] = ", field[2, 3, 4])
