/* Gadget, SWIFT and Arepo snapshots. */
#include <stdio.h>
#include <unistd.h>

#include "h5_files.h"

SUITE(snapshots);

static hid_t begin_piece(const char *name, int pieces) {
    const hid_t file = create_h5(name);
    add_group("Header");
    set_numbers("Header", "NumPart_ThisFile", NUMBERS(99, 99)); /* wrong, as they can be */
    set_number("Header", "NumFilesPerSnapshot", H5T_STD_I32LE, pieces);
    return file;
}

Test(snapshots, columns_and_the_mass_table) {
    static const int lengths[] = {2, 6, 7};
    for (int i = 0; i < COUNT_OF(lengths); i++) {
        const hid_t file = begin_piece("p.h5", 1);
        set_numbers("Header", "MassTable", (hsize_t)lengths[i], (double[7]){0, 5});
        set_numbers("Header", "BoxSize", i == 0 ? 1 : 3, (double[]){4, 4, 4});
        add_matrix("PartType0/Coordinates", H5T_IEEE_F64LE, 3, NUMBERS(1, 2, 3));
        add_dataset("PartType0/Masses", H5T_IEEE_F32LE, NUMBERS(7));
        add_matrix("PartType0/Metals", H5T_IEEE_F32LE, 4, NUMBERS(1, 2, 3, 4));
        add_matrix("PartType1/Coordinates", H5T_IEEE_F32LE, 3, NUMBERS(1, 0, 2, 3, 1, 4));
        add_matrix("PartType1/Velocities", H5T_IEEE_F32BE, 3, NUMBERS(0, 10, 0, 0, 20, 0));
        H5Lcreate_soft("/PartType1", file, "DMParticles", H5P_DEFAULT, H5P_DEFAULT);
        const char *name = end_file();
        const Run *run = deposit(name, WORDS(i ? "species.0.source.group='/PartType1/'"
                                               : "species.0.source.group='DMParticles'",
                                             "deposits.0.value='mass*vy + z'"));
        REQUIRE_NUMBERS(result(run, "n"), 0, 0, 52, 0, 104);
        require_words(SILT("inspect", "p.h5")->out,
                      "Gadget|group PartType0: 1 particle|box of 4 x 4 x 4|mass "
                      "(Masses)|\"upper\": [4, 4]|periodic");
    }
    const Run *run =
        deposit_on_cpu("config.json", WORDS("species.0.source.group='PartType0'",
                                            "deposits.0.value='mass + Masses*Metals_3'"));
    REQUIRE_NUMBERS(result(run, "n"), 0, 0, 35, 0, 0);
    refused("config.json", NULL, "source.group|PartType0, PartType1");
    refused("config.json", WORDS("species.0.source.group='PartType4'"),
            "no group 'PartType4'|PartType1");
    refused("config.json", WORDS("species.0.source.species='gas'"), "source.species|\"group\"");
}

/* Stars are absent from piece 0 and empty in piece 2. */
static void write_pieces(hsize_t masses_in_last) {
    const uint64_t ids[] = {(1ULL << 63) + 3, (1ULL << 63) + 2, (1ULL << 63) + 1};
    for (int piece = 0; piece < 4; piece++) {
        const hsize_t count = piece == 1 ? 1 : piece == 3 ? 2 : 0;
        begin_piece(text("snap_010.%d.hdf5", piece), 4);
        if (piece > 0)
            add_matrix("PartType4/Coordinates", H5T_IEEE_F32LE, 3, 3 * count,
                       (double[]){piece, 0, 0, 0, 0, 0});
        if (count > 0) {
            add_dataset("PartType4/Masses", H5T_IEEE_F32LE, piece == 3 ? masses_in_last : 1,
                        (double[]){piece, 7});
            add_typed("PartType4/ParticleIDs", H5T_STD_U64LE, H5T_NATIVE_UINT64,
                      H5Screate_simple(1, &count, NULL), ids + count - 1);
        }
        end_file();
    }
}

Test(snapshots, any_piece_stands_for_all) {
    write_pieces(2);
    for (int piece = 0; piece < 4; piece += 3) {
        const Run *run =
            deposit("config.json",
                    WORDS(text("species.0.source.file='snap_010.%d.hdf5'", piece),
                          "deposits.0.value='mass'", piece ? "output.particles=true" : NULL));
        REQUIRE_NUMBERS(result(run, "n"), 0, 7, 1, 0, 3);
        if (piece)
            REQUIRE_NUMBERS(result(run, "/data/0/particles/p/mass"), 0, 7, 3, 1);
    }
    require_words(SILT("inspect", "snap_010.0.hdf5")->out,
                  "in 4 pieces|PartType4: 3 particles|1 to 7");
}

Test(snapshots, a_faulty_piece_is_named) {
    const char *const *sets =
        WORDS("species.0.source.file='snap_010.0.hdf5'", "deposits.0.value='mass'");
    write_pieces(1);
    refused("config.json", sets, "snap_010.3.hdf5|Masses has 1 entries|2 particles");
    cr_assert(truncate("snap_010.3.hdf5", 1000) == 0);
    refused("config.json", sets, "snap_010.3.hdf5|cut short");
    cr_assert(remove("snap_010.2.hdf5") == 0);
    refused("config.json", sets, "snap_010.2.hdf5 is missing|4 pieces");
    cr_assert(rename("snap_010.1.hdf5", "p.h5") == 0);
    require_words(deposit_on_cpu("config.json", NULL)->err, "counts 4 pieces|read alone");
}

/* SWIFT's virtual snapshot, which HDF5 alone would fill with zeros. */
Test(snapshots, a_virtual_file_needs_its_pieces) {
    begin_piece("part.h5", 1);
    add_matrix("PartType1/Coordinates", H5T_IEEE_F64LE, 3, NUMBERS(2, 0, 0));
    end_file();
    begin_piece("p.h5", 1);
    const hid_t space = H5Screate_simple(2, (hsize_t[]){1, 3}, NULL),
                layout = H5Pcreate(H5P_DATASET_CREATE);
    cr_assert(H5Pset_virtual(layout, space, "part.h5", "PartType1/Coordinates", space) >= 0);
    set_layout(layout);
    add_typed("PartType1/Coordinates", H5T_IEEE_F64LE, 0, space, NULL);
    REQUIRE_NUMBERS(result(deposit_on_cpu(end_file(), NULL), "n"), 0, 0, 0, 1, 0);
    cr_assert(remove("part.h5") == 0);
    refused("config.json", NULL, "p.h5|virtual|part.h5 is missing");
}

Test(snapshots, subgroups_black_holes_and_integer_coordinates) {
    begin_piece("p.h5", 1);
    set_number("Header", "BoxSize", H5T_IEEE_F64LE, 4);
    add_matrix("PartType5/IntCoordinates", H5T_STD_U32LE, 3, NUMBERS(0x1p30, 0, 0, 0x3p30, 0, 0));
    add_dataset("PartType5/DynamicalMasses", H5T_IEEE_F32LE, NUMBERS(2, 3));
    add_dataset("PartType5/Abundance/Oxygen", H5T_IEEE_F32LE, NUMBERS(5, 7));
    const Run *run = deposit(end_file(), WORDS("deposits.0.value='mass*Abundance_Oxygen'"));
    REQUIRE_NUMBERS(result(run, "n"), 0, 0, 10, 0, 21);
    run = deposit("config.json", WORDS("species.0.source.columns={'weight': 'Abundance/Oxygen'}"));
    REQUIRE_NUMBERS(result(run, "n"), 0, 0, 5, 0, 7);
    cr_assert_str_empty(run->err);
    require_words(deposit("config.json", WORDS("grid.upper=[1.5]"))->err,
                  "BoxSize|is 4|folded|\"open\"");
    cr_assert_str_empty(
        deposit("config.json", WORDS("grid.upper=[1.5]", "grid.boundary='open'"))->err);
}

/* Tracers outnumber the gas, which lies in a corner of the box and across its edge in y. */
Test(snapshots, inspect_shows_a_cut_out) {
    begin_piece("p.h5", 1);
    set_number("Header", "BoxSize", H5T_IEEE_F64LE, 1000);
    add_matrix("PartType0/Coordinates", H5T_IEEE_F32LE, 3, NUMBERS(1, 999, 5, 2, 1, 6));
    add_dataset("PartType3/TracerID", H5T_STD_U64LE, NUMBERS(1, 2, 3));
    add_dataset("PartType3/ParentID", H5T_STD_U64LE, NUMBERS(4, 5, 6));
    end_file();
    write_file("drafted.json", SILT("inspect", "p.h5", "--config")->out);
    const Run *run = deposit_on_cpu("drafted.json", NULL);
    require_words(run->out, "2 used|bounds of x: 1 to 2|: -1 to 1");
}

static void write_gas(const char *name, const char *lengths, double time, double second_length) {
    begin_piece(name, 1);
    set_number("Header", "BoxSize", H5T_IEEE_F64LE, 8);
    set_number("Header", "Time", H5T_IEEE_F64LE, time);
    set_number("Header", "HubbleParam", H5T_IEEE_F64LE, 0.5);
    set_number("Header", "UnitLength_in_cm", H5T_IEEE_F64LE, 3.085678e21);
    set_number("Header", "UnitMass_in_g", H5T_IEEE_F64LE, 1.989e43);
    add_matrix("PartType0/Coordinates", H5T_IEEE_F32LE, 3, NUMBERS(1, 2, 3, 4, 7, 6));
    add_dataset("PartType0/Masses", H5T_IEEE_F32LE, NUMBERS(2, 3));
    add_dataset(text("PartType0/%s", lengths), H5T_IEEE_F32LE, NUMBERS(0.5, second_length));
    add_matrix("PartType1/Coordinates", H5T_IEEE_F32LE, 3, NUMBERS(1, 1, 1, 3, 3, 3, 5, 5, 5));
    end_file();
}

Test(snapshots, inspect_suggests_a_map_of_the_gas) {
    write_gas("p.h5", "SmoothingLength", 1, 3);
    const char *config = SILT("inspect", "p.h5", "--config")->out;
    require_words(config, "PartType0|\"axes\": [\"x\", \"y\"]|kpc/h|1e+10 Msun h/kpc^2|"
                          "\"radius\": \"SmoothingLength\"");
    write_file("drafted.json", config);
    const Array map = result(deposit_on_cpu("drafted.json", NULL), "mass_density");
    double mass = 0, filled = 0;
    for (int64_t i = 0; i < map.count; i++) {
        mass += map.at[i] * 64 / (double)map.count;
        filled += (map.at[i] > 0) * 64 / (double)map.count;
    }
    cr_assert_float_eq(mass, 5, 1e-5);
    cr_assert_float_eq(filled, M_PI * (0.25 + 9), 1);
    write_gas("p.h5", "SmoothingLengths", 1, 3);
    require_words(SILT("inspect", "p.h5")->out, "1.936492*SmoothingLengths");
}

Test(snapshots, the_header_s_numbers_are_constants) {
    write_gas("p.h5", "SmoothingLength", 0.25, 3);
    write_gas("later.h5", "SmoothingLength", 1, 3);
    const char *gas = "species.0.source.group='PartType0'",
               *value = "deposits.0.value='mass*Time/HubbleParam'";
    const char *later =
        "species.1={'name': 'q', 'source': {'file': 'later.h5', 'group': 'PartType0'}}";
    REQUIRE_NUMBERS(
        result(deposit("config.json", WORDS(gas, value, "grid.upper=['BoxSize/2']")), "n"), 0, 1.5,
        1, 0, 0);
    REQUIRE_NUMBERS(result(deposit("config.json", WORDS(gas, value, later)), "n"), 0, 7.5, 5, 0, 0);
    REQUIRE_NUMBERS(result(deposit("config.json", WORDS(gas, value, "constants.Time=2")), "n"), 0,
                    12, 8, 0, 0);
    refused("config.json", WORDS(gas, later, "constants.a='Time'"), "Time is 0.25 in|but 1 in");
}

Test(snapshots, smoothing_lengths_give_clouds) {
    const char *gas = "species.0.source.group='PartType0'";
    const char *shape = "shape={'kernel': 'cubic_spline', 'radius': 'SmoothingLength'}";
    /* The spline's 1-D projection is 1.4 at its centre and 0.3 halfway out. */
    write_gas("p.h5", "SmoothingLength", 1, 2);
    const Run *run =
        deposit("config.json", WORDS(gas, shape, "grid.boundary='open'", "precision='float64'"));
    REQUIRE_NUMBERS(result(run, "n"), 1e-6, 0, 1, 0, 0.15, 0.7);
    require_words(run->out, "lost at open edges: 0.15|2 used");
    const char *part = "grid={'cells': [3], 'lower': [0], 'upper': [3], 'boundary': 'open'}";
    run = deposit("config.json", WORDS(gas, shape, "precision='float64'", part));
    REQUIRE_NUMBERS(result(run, "n"), 1e-6, 0, 1, 0, 0.15); /* one reaches in from x = 4 */
    REQUIRE_NUMBERS(
        result(deposit("config.json", WORDS(gas, shape, "deposits.0.reduce='count'")), "n"), 0, 1,
        1, 0, 0);
    write_gas("p.h5", "SmoothingLength", 1, -2);
    refused("config.json", WORDS(gas, shape), "shape.radius|SmoothingLength|is negative");
    REQUIRE_NUMBERS(
        result(deposit("config.json", WORDS(gas, shape, "species.0.on_invalid='skip'")), "n"), 0, 0,
        1, 0, 0);
    refused("config.json", WORDS(gas, "shape='wendland_c2'"), "needs a radius");
    refused("config.json", WORDS(gas, "shape={'kernel': 'wendland_c2'}"), "shape.radius|required");
}

/* Slices of one wavelength, two wavelengths apart; the second is empty. */
Test(snapshots, the_slices_of_genesis_are_one_beam) {
    const double c = 299792458, q_e = 1.602176634e-19;
    create_h5("p.h5");
    add_dataset("slicelength", H5T_IEEE_F64LE, NUMBERS(0.5));
    add_dataset("slicespacing", H5T_IEEE_F64LE, NUMBERS(1));
    for (int slice = 1; slice <= 3; slice++) {
        const hsize_t count = slice == 2 ? 0 : 2;
        const double theta[] = {0, 4 * M_PI};
        add_dataset(text("slice%06d/current", slice), H5T_IEEE_F64LE, NUMBERS(2 * slice * c * q_e));
        add_dataset(text("slice%06d/theta", slice), H5T_IEEE_F64LE, count, theta);
        add_dataset(text("slice%06d/gamma", slice), H5T_IEEE_F64LE, count, (double[]){3, 3});
        for (const char *const *name = WORDS("x", "y", "px", "py"); *name; name++)
            add_dataset(text("slice%06d/%s", slice, *name), H5T_IEEE_F64LE, count,
                        (double[]){1, 1});
    }
    const Run *run = deposit(end_file(), WORDS("grid.axes=['z']", "deposits.0.value='(uz/c)^2'"));
    REQUIRE_NUMBERS(result(run, "n"), 1e-6, 6, 6, 18, 18);
    require_words(SILT("inspect", "p.h5")->out, "Genesis|4 particles|slice");
}
