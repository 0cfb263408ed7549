// Ascon-128 and Ascon-128a, version 1.2, with no clock: every round has gates of its own.
// See docs/reference/hardware.md.
//
// The padding needs a byte, so n blocks hold 0 to n * RATE/8 - 1 bytes. With a greater length every output is zero.
`default_nettype none

module ascon_unrolled #(
    parameter integer RATE        = 64,  // bits in a block: 64 is Ascon-128, 128 is Ascon-128a
    parameter integer AD_BLOCKS   = 1,
    parameter integer TEXT_BLOCKS = 1
) (
    input  wire                                decrypt,
    input  wire [127:0]                        key,
    input  wire [127:0]                        nonce,
    input  wire [AD_BLOCKS*RATE-1:0]           ad_data,  // the first byte is the most significant
    input  wire [$clog2(AD_BLOCKS*RATE/8):0]   ad_bytes,
    input  wire [TEXT_BLOCKS*RATE-1:0]         in_data,
    input  wire [$clog2(TEXT_BLOCKS*RATE/8):0] in_bytes,
    input  wire [127:0]                        tag_data,

    output wire [TEXT_BLOCKS*RATE-1:0]         out_data,         // zero if the tag is wrong
    output wire [127:0]                        result_tag,       // zero in a decryption
    output wire                                result_authentic  // zero in an encryption
);
    localparam integer BYTES = RATE / 8;
    localparam integer AD_ROOM = AD_BLOCKS * BYTES;
    localparam integer TEXT_ROOM = TEXT_BLOCKS * BYTES;
    localparam integer BLOCKS = AD_BLOCKS + TEXT_BLOCKS;
    localparam integer BLOCK_ROUNDS = RATE == 64 ? 6 : 8;
    localparam [63:0]  IV = {8'd128, RATE[7:0], 8'd12, BLOCK_ROUNDS[7:0], 32'd0};

    // Verilog-2005 has no $error, but every tool names a module that it cannot find.
    generate
        if (RATE != 64 && RATE != 128) begin : bad_rate
            ascon_error_RATE_must_be_64_or_128 error ();
        end else if (AD_BLOCKS < 1 || TEXT_BLOCKS < 1) begin : bad_blocks
            ascon_error_AD_BLOCKS_and_TEXT_BLOCKS_must_be_at_least_1 error ();
        end
    endgenerate

    // Empty associated data is not padded, so it takes no block.
    wire [AD_ROOM-1:0]   ad_end = {1'b1, {AD_ROOM-1{1'b0}}} >> ad_bytes;
    wire [AD_ROOM-1:0]   ad_padding = {1'b0, ad_end[AD_ROOM-2:0]};
    wire [TEXT_ROOM-1:0] text_end = {1'b1, {TEXT_ROOM-1{1'b0}}} >> in_bytes;
    wire                 fits = |ad_end && |text_end;

    wire [BLOCKS*RATE-1:0]  data = {ad_data, in_data};
    wire [BLOCKS*BYTES-1:0] used = {~({AD_ROOM{1'b1}} >> ad_bytes), ~({TEXT_ROOM{1'b1}} >> in_bytes)};
    wire [BLOCKS*BYTES-1:0] padding = {ad_padding, text_end};

    wire [319:0] initialised;
    ascon_rounds initialise (.first_index(4'd0), .state({IV, key, nonce}), .next_state(initialised));

    wire [TEXT_BLOCKS*RATE-1:0] text;

    genvar i;
    generate
        for (i = 0; i < BLOCKS; i = i + 1) begin : block
            localparam integer AT = BLOCKS - 1 - i;
            localparam IS_TEXT = i >= AD_BLOCKS;
            wire [BYTES-1:0] its_used = used[AT*BYTES+:BYTES];
            wire [BYTES-1:0] its_padding = padding[AT*BYTES+:BYTES];
            wire [319:0]     entering, absorbed, leaving;
            wire [RATE-1:0]  crypted;

            if (i == 0) begin : head
                assign entering = initialised ^ {192'd0, key};
            end else begin : link
                assign entering = block[i-1].leaving ^ {319'd0, i == AD_BLOCKS};  // the text's domain separator
            end

            ascon_absorb #(.RATE(RATE)) absorb (
                .replace(IS_TEXT && decrypt), .used(its_used), .padding(its_padding), .data(data[AT*RATE+:RATE]),
                .outer(entering[319-:RATE]), .next_outer(absorbed[319-:RATE]), .crypted(crypted)
            );
            assign absorbed[319-RATE:0] = entering[319-RATE:0];

            if (IS_TEXT) begin : given
                assign text[AT*RATE+:RATE] = crypted;
            end else begin : dropped
                wire unused = |crypted;
            end

            // Rounds follow every block of associated data that is in use, and every full block of text.
            if (AT > 0) begin : permute
                wire [319:0] permuted;
                ascon_rounds #(.ROUNDS(BLOCK_ROUNDS)) rounds (
                    .first_index(4'd12 - BLOCK_ROUNDS[3:0]), .state(absorbed), .next_state(permuted)
                );
                assign leaving = (IS_TEXT ? its_used[0] : |{its_used, its_padding}) ? permuted : absorbed;
            end else begin : last
                assign leaving = absorbed;
            end
        end
    endgenerate

    wire [191:0] unused_state;
    wire [127:0] finalised;
    ascon_rounds finalise (
        .first_index(4'd0),
        .state(block[BLOCKS-1].leaving ^ {{RATE{1'b0}}, key, {192-RATE{1'b0}}}),
        .next_state({unused_state, finalised})
    );

    wire [127:0] tag = finalised ^ key;
    wire         sealing = fits && !decrypt;

    assign result_authentic = fits && decrypt && tag == tag_data;
    assign result_tag       = tag & {128{sealing}};
    assign out_data         = text & {TEXT_BLOCKS*RATE{sealing || result_authentic}};
endmodule

`default_nettype wire
