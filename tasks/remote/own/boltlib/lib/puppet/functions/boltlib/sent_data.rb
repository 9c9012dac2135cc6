# frozen_string_literal: true

require_relative '../../../puppet_x/pecdm'

# The Hiera backend for the files that came with the apply block.
Puppet::Functions.create_function(:'boltlib::sent_data') do
  def sent_data(options, _context)
    PuppetX::Pecdm.data_file(options['uri'])['values']
  end
end
